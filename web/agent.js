// The agent's page: its views, its theme, the token and the connection.

import { redrawCharts } from "./charts.js";
import { byId } from "./dom.js";
import { showFrame } from "./live.js";
import { showTrends } from "./trends.js";

const VIEWS = ["live", "trends", "plan"];
const RETRY_MS = 2000;
const TRENDS_REFRESH_MS = 60_000;

const themes = /** @type {HTMLSelectElement} */ (byId("theme"));
const token = () => sessionStorage.getItem("token") ?? "";
let leaving = new AbortController();

/** @param {string} text */
function showProblem(text) {
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
  for (const view of VIEWS) byId(view).classList.toggle("stale", text !== "");
}

/** @param {string} path @param {AbortSignal} signal */
async function ask(path, signal) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : undefined;
  const reply = await fetch(`api/v1/${path}`, { headers, signal });
  if (!reply.ok) throw new Error(await reply.text(), { cause: reply.status });
  return reply.headers.get("Content-Type")?.includes("json") ? reply.json() : reply.text();
}

/** @param {import("./dom.js").Json} frame */
function showNode({ node, sources }) {
  const isSimulated = sources.some((/** @type {{name: string}} */ source) => source.name === "simulated");
  byId("node").textContent = `${node ?? ""}${isSimulated ? " (not real hardware)" : ""}`;
  document.title = `gpusol: ${node ?? "agent"}`;
}

/** Ends only with an error. @param {AbortSignal} signal */
function follow(signal) {
  const hex = Array.from(token(), (letter) => letter.charCodeAt(0).toString(16)).join("");
  const address = new URL("api/v1/live", location.href).href.replace("http", "ws");
  const socket = new WebSocket(address, ["gpusol", `token.${hex}`]);
  signal.addEventListener("abort", () => socket.close());
  return new Promise((_, reject) => {
    let watchdog = 0;
    socket.onclose = reject;
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      showProblem("");
      // A frame that already has a newer one behind it comes without an assessment.
      if (frame.assessment && byId("hold").ariaPressed === "false") showFrame(frame);
      // A network that has gone closes nothing, and old figures must not pass for new ones.
      clearTimeout(watchdog);
      watchdog = setTimeout(
        () =>
          socket.readyState === WebSocket.OPEN &&
          showProblem("No new frame has come. These figures are old."),
        3000 * frame.interval_s + 10_000,
      );
    };
  });
}

async function open() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const place = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.find((name) => name === place.get("view")) ?? "live";
  for (const name of VIEWS) {
    byId(name).hidden = name !== view;
    byId(`to-${name}`).ariaCurrent = name === view ? "page" : null;
  }
  let waitMs = TRENDS_REFRESH_MS;
  try {
    // The history answers while there is no current frame.
    await ask("frame", signal).then(showNode, (error) => {
      if (view === "live" || error.cause !== 503) throw error;
    });
    byId("sign-in").hidden = true;
    if (view === "live") await follow(signal);
    if (view === "plan") {
      place.set("format", "html");
      if (!place.has("timezone")) place.set("timezone", Intl.DateTimeFormat().resolvedOptions().timeZone);
      // The agent has escaped all outside text in it.
      byId("plan").innerHTML = await ask(`plan?${place}`, signal);
      showProblem("");
      return;
    }
    await showTrends(place, (path) => ask(path, signal));
    showProblem("");
    if (place.has("to")) return;
  } catch (error) {
    if (signal.aborted) return;
    const status = error instanceof Error ? error.cause : undefined;
    if (status === 401) {
      showProblem(token() ? "That is not the agent's token." : "");
      byId(view).hidden = true;
      byId("sign-in").hidden = false;
      byId("token").focus();
      return;
    }
    showProblem(
      status && error instanceof Error
        ? error.message
        : "The agent cannot be reached, so these figures are old. Trying again.",
    );
    waitMs = RETRY_MS;
  }
  setTimeout(() => signal.aborted || open(), waitMs);
}

function applyTheme() {
  const wantsContrast = themes.value === "auto" && matchMedia("(prefers-contrast: more)").matches;
  document.documentElement.dataset.theme = wantsContrast ? "contrast" : themes.value;
  localStorage.setItem("theme", themes.value);
  redrawCharts();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(
    "token",
    /** @type {HTMLInputElement} */ (byId("token")).value.replace(/[^ -~]/g, "").trim(),
  );
  open();
};
byId("hold").onclick = () => {
  byId("hold").ariaPressed = String(byId("hold").ariaPressed === "false");
};
themes.value = localStorage.getItem("theme") ?? "auto";
themes.onchange = applyTheme;
addEventListener("hashchange", open);
applyTheme();
open();
