// A tile for every GPU, node by node. It is one stop for the Tab key, and the arrow keys move within it.

import { useMemo, useRef, useState } from "preact/hooks";
import { viewLink } from "../lib/address.js";
import { gpuLink, gpuName, modelName, nodeLink } from "../lib/places.js";

/**
 * @typedef {object} Look How the tiles are drawn. It must stay the same object while nothing in it changes.
 * @property {(gpu: Json) => string} classOf
 * @property {(gpu: Json) => string} textOf What a large tile says.
 * @property {(gpu: Json) => string} nameOf What its colour means.
 * @property {(gpu: Json, node: Json) => (string | null)[]} detailsOf
 */

/** The next link above or below, nearest to this one's column. @param {HTMLElement[]} links @param {number} at @param {number} step */
function linkInNextRow(links, at, step) {
  const from = links[at].getBoundingClientRect();
  let best = { link: links[at], distance: Number.POSITIVE_INFINITY };
  for (let next = at + step; links[next] && Math.abs(next - at) < 1000; next += step) {
    const box = links[next].getBoundingClientRect();
    const rise = (box.top - from.top) * step;
    const distance = rise * 4 + Math.abs(box.left - from.left);
    if (rise > from.height / 2 && distance < best.distance) best = { link: links[next], distance };
  }
  return best.link;
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const map = /** @type {HTMLElement} */ (event.currentTarget);
  const links = Array.from(map.querySelectorAll("a"));
  const at = links.indexOf(/** @type {HTMLAnchorElement} */ (event.target));
  /** @type {Record<string, () => HTMLElement | undefined>} */
  const moves = {
    ArrowRight: () => links[at + 1],
    ArrowLeft: () => links[at - 1],
    ArrowDown: () => linkInNextRow(links, at, 1),
    ArrowUp: () => linkInNextRow(links, at, -1),
    Home: () => links[0],
    End: () => links.at(-1),
  };
  if (at < 0 || !(event.key in moves)) return;
  event.preventDefault();
  const next = moves[event.key]();
  if (!next) return;
  for (const stop of map.querySelectorAll('a[tabindex="0"]')) stop.setAttribute("tabindex", "-1");
  next.tabIndex = 0;
  next.focus();
}

/** @param {Json} node @param {number} place @param {Look} look @param {string} size */
function nodeTiles(node, place, look, size) {
  const isDown = node.state && node.state !== "up";
  const isNamed = size !== "small" || node.gpus.length === 0;
  // Most of a link is the same for all GPUs of a node.
  const start = gpuLink(node.node, "");
  return (
    <div key={node.node} class={isDown ? "node down" : "node"} data-place={place}>
      {isNamed && (
        <a class="node-name" href={nodeLink(node.node)} tabIndex={place === 0 ? 0 : -1}>
          {isDown && <b>{node.state} </b>}
          {node.node ?? "Node"}
        </a>
      )}
      <div class="tiles">
        {node.gpus.map((/** @type {Json} */ gpu, /** @type {number} */ at) => (
          <a
            key={gpu.id}
            class={`tile ${look.classOf(gpu)}`}
            href={start + encodeURIComponent(gpu.id)}
            tabIndex={place === 0 && at === 0 && !isNamed ? 0 : -1}
            data-at={at}
            aria-label={`${node.node ?? ""} ${gpuName(gpu)}: ${look.nameOf(gpu)}`}
          >
            {size === "large" ? look.textOf(gpu) : null}
          </a>
        ))}
      </div>
    </div>
  );
}

/** @param {{nodes: Json[], look: Look}} props */
export function GpuMap({ nodes, look }) {
  const frame = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [pointed, point] = useState(
    /** @type {{place: number, at: number, x: number, y: number} | null} */ (null),
  );
  const count = nodes.reduce((sum, node) => sum + node.gpus.length, 0);
  const mediumOrSmall = count <= 2048 ? "medium" : "small";
  const size = count <= 128 ? "large" : mediumOrSmall;
  const carried = viewLink("gpu");
  const tiles = useMemo(
    () => nodes.map((node, place) => nodeTiles(node, place, look, size)),
    [nodes, look, size, carried],
  );

  /** @param {Event} event */
  function pointAt({ target }) {
    const tile = /** @type {HTMLElement} */ (target);
    const around = frame.current?.getBoundingClientRect();
    if (!around || !tile.dataset.at) return point(null);
    const box = tile.getBoundingClientRect();
    point({
      place: Number(tile.parentElement?.parentElement?.dataset.place),
      at: Number(tile.dataset.at),
      x: Math.max(0, Math.min(box.left - around.left, around.width - 260)),
      y: box.bottom - around.top + 8,
    });
  }

  const node = pointed && nodes[pointed.place];
  const gpu = pointed && node?.gpus[pointed.at];
  return (
    <div class="map-frame" ref={frame}>
      <nav
        class={`map ${size}`}
        aria-label="GPUs. The arrow keys move between them."
        onKeyDown={moveFocus}
        onPointerOver={pointAt}
        onFocusIn={pointAt}
        onPointerLeave={() => point(null)}
        onFocusOut={() => point(null)}
      >
        {tiles}
      </nav>
      {pointed && node && gpu && (
        <div class="tip" role="tooltip" style={{ left: `${pointed.x}px`, top: `${pointed.y}px` }}>
          <b>
            {node.node} {gpuName(gpu)}
          </b>
          {[modelName(gpu), ...look.detailsOf(gpu, node)].map((line) => line && <div>{line}</div>)}
        </div>
      )}
    </div>
  );
}
