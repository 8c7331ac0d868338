// The types that all files share.

/** @typedef {Record<string, any>} Json A part of a document that docs/formats.md describes. */
/** @typedef {number | null | undefined} Figure A number that may be missing. */
/** @typedef {[number, number]} Span From and to, in seconds: since 1970, or since a log's own zero. */
/** @typedef {Record<string, string | number | null | undefined>} Query Those without a value are left out. */
/** @typedef {import("preact").ComponentChildren} Children */
