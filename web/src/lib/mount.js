// Starts a page.

import { options, render } from "preact";

/** A text that changes loses the user's selection, so it is put back. @param {() => void} update */
function keepSelection(update) {
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = selection ?? {};
  update();
  if (!selection || isCollapsed || !anchorNode?.isConnected || !focusNode?.isConnected) return;
  if (selection.anchorOffset === anchorOffset && selection.focusOffset === focusOffset) return;
  /** @param {Node} node @param {number} offset */
  const within = (node, offset) => Math.min(offset, node.nodeValue?.length ?? node.childNodes.length);
  selection.setBaseAndExtent(
    anchorNode,
    within(anchorNode, anchorOffset),
    focusNode,
    within(focusNode, focusOffset),
  );
}

/** @param {Children} page */
export function mount(page) {
  options.debounceRendering = (update) => queueMicrotask(() => keepSelection(update));
  document.documentElement.lang = "en";
  render(page, document.body.appendChild(document.createElement("div")));
}
