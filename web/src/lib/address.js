// The address after the "#" holds the whole view. docs/pages.md lists its parameters.

import { useEffect, useState } from "preact/hooks";

/** What holds for every view. */
const SETTINGS = ["tz", "price", "currency"];
/** What the views of a node, a GPU, a workload and a finding hand on to each other. */
const SPAN = ["range", "from", "to"];
const OWN_SPAN_VIEWS = ["plan", "usage", "fleet"];

let parsed = { hash: "", values: /** @type {Record<string, string | undefined>} */ ({}) };

export function address() {
  const { hash } = location;
  if (parsed.hash !== hash) parsed = { hash, values: Object.fromEntries(new URLSearchParams(hash.slice(1))) };
  return parsed.values;
}

/** @param {Query} query */
export const queryText = (query) =>
  Object.entries(query)
    .flatMap(([name, value]) =>
      value === null || value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`],
    )
    .join("&");

/** @param {string[]} names @returns {Query} */
export const picked = (names) => Object.fromEntries(names.map((name) => [name, address()[name]]));

/** A link to this view, with some changes. @param {Query} changes */
export const changedLink = (changes) => `#${queryText({ ...address(), ...changes })}`;

/** A link to another view. @param {string | null} view @param {Query} [query] */
export function viewLink(view, query = {}) {
  const keepsSpan =
    !query.from && !query.range && ![view, address().view].some((one) => OWN_SPAN_VIEWS.includes(one ?? ""));
  return `#${queryText({ view, ...picked(keepsSpan ? [...SPAN, ...SETTINGS] : SETTINGS), ...query })}`;
}

/** A change that the back button undoes. @param {Query} changes */
export function go(changes) {
  location.hash = changedLink(changes);
}

/** A change too small for the back button, such as a table's order. @param {Query} changes */
export function adjust(changes) {
  history.replaceState(null, "", changedLink(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** What the view is about. A change of it opens another view, and any other change keeps this one. */
export const subjectKey = () => {
  const isFleet = (address().view ?? "fleet") === "fleet";
  return isFleet ? "" : queryText(picked(["view", "node", "gpu", "workload", "finding", "at"]));
};

/** Renders again when the address changes. */
export function useAddress() {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return address();
}
