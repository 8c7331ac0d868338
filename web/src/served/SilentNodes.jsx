// The nodes of a fleet's document that are down, or of which nothing is known.

import { Prose, Section, ShowMore, shownCount } from "../components/basics.jsx";
import { nodeLink } from "../lib/places.js";
import { timeText } from "../lib/time.js";

/** @param {{fleet: Json}} props */
export function SilentNodes({ fleet }) {
  /** @type {Json[]} */
  const nodes = fleet.nodes.filter((/** @type {Json} */ node) => node.state !== "up");
  if (nodes.length === 0) return null;
  const shown = shownCount("silent", 5);
  return (
    <Section title="Nodes without figures">
      <ul class="silent">
        {nodes.slice(0, shown).map(({ node, state, since, problem }) => (
          <li key={node} class="critical">
            <a href={nodeLink(node)}>{node}</a> <span class="badge">{state}</span>{" "}
            <span class="dim">{since && `since ${timeText(since)}`}</span>
            <div>
              <Prose text={problem} />
            </div>
          </li>
        ))}
      </ul>
      <ShowMore name="silent" shown={shown} count={nodes.length} />
    </Section>
  );
}
