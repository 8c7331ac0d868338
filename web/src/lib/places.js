// The names of GPUs, and the links to a node, a GPU, a workload and a finding.

import { viewLink } from "./address.js";

/** @typedef {{card: string, node: string | null, name: string}} Place A GPU or one of its slices. */
/** @typedef {{byId: Map<string, Place>, hasSeveralNodes: boolean}} Places */

/** @param {Json} gpu */
export const gpuName = (gpu) => `GPU ${gpu.index ?? gpu.id}`;

/** @param {Json} gpu */
export const modelName = (gpu) => gpu.name?.replace(/^NVIDIA /, "") ?? "";

/** @param {Json[]} nodes Each with its "node" and its "gpus". A GPU may name its own node. @returns {Places} */
export function placesOf(nodes) {
  /** @type {Map<string, Place>} */
  const byId = new Map();
  for (const { node, gpus } of nodes) {
    for (const gpu of gpus) {
      const place = { card: gpu.id, node: gpu.node ?? node, name: gpuName(gpu) };
      byId.set(gpu.id, place);
      for (const slice of gpu.slices ?? [])
        byId.set(slice.id, { ...place, name: `${place.name}/gi${slice.instance_id}` });
    }
  }
  return { byId, hasSeveralNodes: new Set(Array.from(byId.values(), (place) => place.node)).size > 1 };
}

/** @param {Places} places @param {string} id @returns {Place} */
export const placeOf = ({ byId }, id) =>
  byId.get(id) ?? byId.get(id.replace(/\/gi\d+$/, "")) ?? { card: id, node: null, name: id };

/** With its node, where there are several. @param {Places} places @param {string} id */
export function placeName(places, id) {
  const { node, name } = placeOf(places, id);
  return places.hasSeveralNodes && node ? `${node} ${name}` : name;
}

/** @param {string | null} node */
export const nodeLink = (node) => viewLink("node", { node });

/** @param {string | null} node @param {string} gpu */
export const gpuLink = (node, gpu) => viewLink("gpu", { node, gpu });

/** A process is only known on its node, and a job may span many. @param {string} workload @param {string | null} [node] */
export const workloadLink = (workload, node) => viewLink("workload", { node, workload });

/** The view of a finding is about the least that holds all its GPUs. @param {Json} finding @param {Places} places */
export function findingLink(finding, places) {
  const own = /** @type {string[]} */ (finding.gpus).map((id) => placeOf(places, id));
  /** @param {(string | null)[]} values */
  const only = (values) => (new Set(values).size === 1 ? values[0] : null);
  const node = only(own.map((place) => place.node)) ?? finding.node;
  const gpu = only(own.map((place) => place.card));
  const workload = node || gpu ? null : only(finding.jobs ?? []);
  return viewLink("finding", { finding: finding.id, node, gpu, workload, at: gpu ? null : own[0]?.card });
}

/** The findings that a finding's address means. @param {Json[]} findings @param {Places} places @param {Query} scope */
export function findingsMeant(findings, places, { finding, gpu, at }) {
  const ofKind = findings.filter((one) => one.id === finding);
  const onGpu = ofKind.filter((one) =>
    one.gpus.some((/** @type {string} */ id) => placeOf(places, id).card === (at ?? gpu)),
  );
  return onGpu.length > 0 ? onGpu : ofKind;
}

/** The cards that some findings, faults or jobs are on. @param {Json[]} entries @param {Places} places */
export const cardsOf = (entries, places) =>
  new Set(entries.flatMap((entry) => entry.gpus).map((id) => placeOf(places, id).card));

/** @param {Set<string>} cards @param {Places} places @returns {(entry: Json) => boolean} */
export const isOnAny = (cards, places) => (entry) =>
  entry.gpus.some((/** @type {string} */ id) => cards.has(placeOf(places, id).card));
