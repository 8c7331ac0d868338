// Zooming a chart: a drag across it with the mouse or a finger, or a pinch.

const MIN_DRAG_PX = 8;

/** @param {import("uplot")} plot @param {(span: Span) => void} zoom */
export function addZoomGestures(plot, zoom) {
  const { over } = plot;
  /** @type {Map<number, {start: number, now: number}>} The pointers that are down, in pixels from the left. */
  const pointers = new Map();
  /** @type {Span} */
  let before = [0, 1];
  /** @param {PointerEvent} event */
  const placeOf = (event) =>
    Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), over.clientWidth);
  /** @param {number} place */
  const timeAt = (place) => before[0] + ((before[1] - before[0]) * place) / over.clientWidth;
  /** @param {number} left @param {number} width */
  const select = (left, width) => plot.setSelect({ left, width, top: 0, height: over.clientHeight }, false);

  /** The span that the gesture so far asks for. @returns {Span | null} */
  function wanted() {
    const [one, other] = pointers.values();
    if (!other) {
      if (Math.abs(one.now - one.start) < MIN_DRAG_PX) return null;
      return [timeAt(Math.min(one.start, one.now)), timeAt(Math.max(one.start, one.now))];
    }
    // Each finger keeps the time that it first touched.
    const perPixel = (timeAt(other.start) - timeAt(one.start)) / (other.now - one.now);
    if (!(perPixel > 0 && Number.isFinite(perPixel))) return null;
    const from = timeAt(one.start) - one.now * perPixel;
    return [from, from + over.clientWidth * perPixel];
  }

  function end() {
    pointers.clear();
    select(0, 0);
    plot.setScale("x", { min: before[0], max: before[1] });
  }

  over.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (pointers.size === 0) before = [plot.scales.x.min ?? 0, plot.scales.x.max ?? 1];
    over.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { start: placeOf(event), now: placeOf(event) });
  });
  over.addEventListener("pointermove", (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return;
    pointer.now = placeOf(event);
    if (pointers.size === 1)
      return select(Math.min(pointer.start, pointer.now), Math.abs(pointer.now - pointer.start));
    select(0, 0);
    const span = wanted();
    if (span) plot.setScale("x", { min: span[0], max: span[1] });
  });
  over.addEventListener("pointerup", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const span = wanted();
    end();
    if (span) zoom(span);
  });
  over.addEventListener("pointercancel", () => pointers.size > 0 && end());
}
