// Asks the server for documents, and keeps them fresh.

import { useEffect, useState } from "preact/hooks";
import { address, queryText } from "../lib/address.js";

const RETRY_S = 3;
// A network that has gone closes nothing, and old figures must not pass for new ones.
const TIMEOUT_MS = 15_000;
/** The server answers these within `wait` seconds, if only to say that it is still at work. */
const SLOW_ROUTES = ["history", "report", "usage", "plan"];

/** Tells when the server refuses the token. */
export const refusals = new EventTarget();

export const token = () => sessionStorage.getItem("token") ?? "";

/** @param {string} text */
export const setToken = (text) => sessionStorage.setItem("token", text.replace(/[^ -~]/g, "").trim());

/** @typedef {{document?: Json, problem?: string, status?: number, isPending?: boolean}} Reply Without a status, the server was not reached. */

/** @param {string} path @param {AbortSignal} left @returns {Promise<Reply>} */
async function ask(path, left) {
  try {
    const headers = token() ? { Authorization: `Bearer ${token()}` } : undefined;
    const reply = await fetch(`api/v1/${path}`, {
      headers,
      signal: AbortSignal.any([left, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    const { status } = reply;
    if (reply.ok) return { status, document: await reply.json() };
    return { status, problem: (await reply.text()).trim(), isPending: reply.headers.has("Retry-After") };
  } catch {
    return { problem: "The server cannot be reached, so these figures are old. Trying again." };
  }
}

/** @typedef {Reply & {isLoading: boolean, isOld: boolean}} Loaded */

/**
 * While another query of the route loads, the last document stays.
 * @param {string} route @param {Query} query @param {number} [refreshS] Without it, it asks once. @returns {Loaded}
 */
export function useDocument(route, query, refreshS) {
  const path = `${route}?${queryText({ ...query, wait: SLOW_ROUTES.includes(route) ? 5 : null })}`;
  const [last, setLast] = useState(/** @type {Reply & {path?: string}} */ ({}));
  const everyS = address().paused ? undefined : refreshS;
  useEffect(() => {
    if (last.path === path && last.document && !everyS) return;
    const leaving = new AbortController();
    let timer = 0;
    /** @param {number} seconds */
    const askIn = (seconds) => {
      timer = setTimeout(() => (document.hidden ? askIn(1) : load()), seconds * 1000);
    };
    async function load() {
      const reply = await ask(path, leaving.signal);
      if (leaving.signal.aborted) return;
      if (reply.status === 401) return void refusals.dispatchEvent(new Event("refused"));
      if (reply.isPending) return askIn(0.5);
      setLast((before) => ({
        ...reply,
        path,
        document: reply.status || before.path !== path ? reply.document : before.document,
      }));
      if (reply.document?.loading) askIn(1);
      else if (!reply.status || reply.status >= 500) askIn(RETRY_S);
      else if (everyS) askIn(everyS);
    }
    load();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [path, everyS]);
  const isLoading = last.path !== path;
  return {
    ...last,
    problem: isLoading ? undefined : last.problem,
    isLoading,
    isOld: Boolean(last.problem && last.document),
  };
}
