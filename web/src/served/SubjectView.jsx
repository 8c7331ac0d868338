// The view of a node, a GPU, a workload or a finding: how it is now, and how it was.

import { useState } from "preact/hooks";
import { Callout, Heading, ShowMore, shownCount } from "../components/basics.jsx";
import { Crumbs } from "../components/Shell.jsx";
import { address, picked, viewLink } from "../lib/address.js";
import { capitalized } from "../lib/format.js";
import { gpuLink, gpuName, modelName, nodeLink, workloadLink } from "../lib/places.js";
import { useDocument } from "./api.js";
import { FleetMap } from "./FleetMap.jsx";
import { NodeNow } from "./NodeNow.jsx";
import { Past } from "./Past.jsx";
import { SilentNodes } from "./SilentNodes.jsx";

/** The title, and the views above this one. @param {Json} about @param {Json | undefined} fleet
 * @param {string} [findingTitle] For a finding that is past. */
function namesOf(about, fleet, findingTitle) {
  const { view, node, gpu, workload, finding } = address();
  const own = gpu && fleet?.nodes[0]?.gpus.find((/** @type {Json} */ one) => one.id === gpu);
  const gpuTitle = own ? gpuName(own) : gpu;
  const isFleet = about.mode === "fleet";
  /** @type {(string[] | false)[]} */
  const steps = [
    isFleet
      ? ["Fleet", viewLink("fleet")]
      : Boolean(gpu || workload || finding) && [about.name ?? "Node", viewLink("live")],
    isFleet && Boolean(node) && view !== "node" && [node ?? "", nodeLink(node ?? null)],
    view === "finding" && Boolean(workload) && [workload ?? "", workloadLink(workload ?? "", node)],
    view === "finding" && Boolean(gpu) && [gpuTitle, gpuLink(node ?? null, gpu ?? "")],
  ];
  if (view === "finding") {
    const kind = fleet?.filters.finding.find((/** @type {Json} */ one) => one.value === finding);
    return { steps, title: capitalized(findingTitle ?? kind?.label ?? "finding") };
  }
  if (gpu) return { steps, title: own ? `${gpuTitle}, ${modelName(own)}` : gpu };
  return { steps, title: workload ?? node ?? about.name ?? "This node" };
}

/** @param {{about: Json, fleet: Json, scope: Query}} props */
function NodesNow({ about, fleet, scope }) {
  const nodes = fleet.nodes.filter((/** @type {Json} */ node) => node.state === "up");
  const shown = shownCount("nodes", 2);
  return (
    <>
      {nodes.length > 1 && <p class="summary">{fleet.verdict}</p>}
      {nodes.length > shown && <FleetMap fleet={fleet} />}
      {fleet.nodes.length === 0 && !fleet.loading && <Callout text="It is on no GPU now." tone="info" />}
      {nodes.slice(0, shown).map((/** @type {Json} */ { node }) => (
        <NodeNow key={node} about={about} scope={{ ...scope, node }} namesNode />
      ))}
      <ShowMore name="nodes" shown={shown} count={nodes.length} />
    </>
  );
}

/** @param {{about: Json}} props */
export function SubjectView({ about }) {
  const scope = picked(["node", "gpu", "workload"]);
  const { document: fleet } = useDocument("fleet", scope, about.refresh_s);
  const [findingTitle, setFindingTitle] = useState(/** @type {string | undefined} */ (undefined));
  const { title, steps } = namesOf(about, fleet, findingTitle);
  const isOneNode = about.mode === "agent" || Boolean(scope.node);
  const isSilent =
    about.mode === "fleet" && fleet?.nodes.some((/** @type {Json} */ node) => node.state !== "up");
  const isTrends = address().view === "trends";
  return (
    <>
      <Heading title={title} above={steps.some(Boolean) && <Crumbs steps={steps} />} />
      {isSilent && fleet && <SilentNodes fleet={fleet} />}
      {!isTrends &&
        (isOneNode
          ? !isSilent && <NodeNow about={about} scope={scope} />
          : fleet && <NodesNow about={about} fleet={fleet} scope={scope} />)}
      {(about.has_history || isTrends) && <Past about={about} scope={scope} onTitle={setFindingTitle} />}
    </>
  );
}
