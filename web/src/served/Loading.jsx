// What stands around a document that is fetched: that it loads, why it failed, and whether it is old.

import { Callout } from "../components/basics.jsx";
import { address, adjust } from "../lib/address.js";
import { timeText } from "../lib/time.js";

/** @param {{loaded: import("./api.js").Loaded, children: (document: Json) => Children}} props */
export const Loading = ({ loaded: { document, problem, status, isLoading, isOld }, children }) => (
  <>
    <Callout text={problem} tone={status === 404 ? "info" : "critical"} />
    {isLoading && !document && (
      <p class="working" role="status">
        Loading
      </p>
    )}
    <div class={isOld ? "loaded stale" : "loaded"} aria-busy={isLoading}>
      {document && children(document)}
    </div>
  </>
);

/** The time of the figures, and the button that holds them still. @param {{time: string | null}} props */
export const Freshness = ({ time }) => (
  <span class="freshness">
    <span class="dim">{time && timeText(time)}</span>
    <button
      type="button"
      aria-pressed={Boolean(address().paused)}
      onClick={() => adjust({ paused: address().paused ? null : 1 })}
    >
      Pause
    </button>
  </span>
);
