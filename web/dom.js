// Elements and figures that both views use. Outside text only ever becomes a text node.

/** @typedef {number | null | undefined} Figure */
/** @typedef {Record<string, any>} Json A part of a document that docs/formats.md describes. */

const STEPS = {
  idle: "no kernel was running",
  unfilled: "kernels ran on only some SMs",
  waiting: "SMs held work but waited",
  clock: "lost to a lowered clock",
  delivered: "arithmetic done",
  unknown: "no counter says",
};

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} kind A tag, and its classes after dots. @param {...(Node | string)} children */
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** A missing figure is a dash. @param {Figure} value @param {number} [decimals] @param {string} [unit] */
export function figure(value, decimals = 0, unit = "") {
  if (typeof value !== "number") return "–";
  return (
    value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }) + unit
  );
}

/** @param {Figure} value @param {number} factor */
export const scaled = (value, factor) => (typeof value === "number" ? value * factor : null);

/** @param {Figure} value */
export const percent = (value) => figure(value, value && value < 10 ? 1 : 0, "%");

/** @param {Figure} bytes */
export const gibibytes = (bytes) => figure(scaled(bytes, 2 ** -30), 1);

/** @param {string | number} time */
export const localTime = (time) => new Date(time).toLocaleString("sv");

/** @param {Json[]} gpus @param {string} id Of a GPU or a slice. */
export function gpuName(gpus, id) {
  const gpu = gpus.find((other) => id === other.id || id.startsWith(`${other.id}/`));
  return gpu ? `${gpu.index ?? gpu.id}${id.slice(gpu.id.length)}` : id;
}

/** @param {[string, string][]} entries */
export const facts = (entries) =>
  element("dl", ...entries.flatMap(([name, text]) => [element("dt", name), element("dd", text)]));

/** @param {Json} steps */
export function waterfallBar(steps) {
  const known = Object.keys(STEPS).filter((name) => steps[`${name}_pct`] > 0);
  const words = known.map((name) => `${name} ${percent(steps[`${name}_pct`])}`);
  const bar = element("div");
  bar.role = "img";
  bar.ariaLabel = `Where the peak went: ${words.join(", ")}`;
  known.forEach((name, at) => {
    const share = steps[`${name}_pct`];
    const part = bar.appendChild(element(`i.${name}`, share >= 30 ? words[at] : ""));
    part.style.width = `${share}%`;
    part.title = words[at];
  });
  return bar;
}

export const waterfallKey = () =>
  element(
    "p.key",
    ...Object.entries(STEPS).map(([name, meaning]) =>
      element("span", element(`i.${name}`), element("b", name), ` ${meaning}`),
    ),
  );

/** @param {Json} fault */
export const toneOf = (fault) => (fault.status === "fail" ? "critical" : "warning");

/** A heading and a card for each kind, or nothing. @param {Json[]} faults @param {Json[]} gpus */
export function faultCards(faults, gpus) {
  /** @type {Map<string, Json[]>} */
  const kinds = new Map();
  for (const fault of faults) {
    const kind = [fault.id, fault.status, fault.cause, fault.evidence.xid, fault.active].join();
    kinds.set(kind, [...(kinds.get(kind) ?? []), fault]);
  }
  const cards = [...kinds.values()].map((same) => {
    const fault = same[same.length - 1];
    const places = [...new Set(same.map(({ gpu }) => (gpu ? `GPU ${gpuName(gpus, gpu)}` : "the node")))];
    const when = [
      same[0].from && `since ${localTime(same[0].from)}`,
      fault.cleared && `cleared ${localTime(fault.cleared)}`,
    ];
    const where = [places.join(", "), ...when].filter(Boolean).join("; ");
    return element(
      `article.${toneOf(fault)}`,
      element("h3", element("span.badge", fault.status), ` ${fault.id} `, element("small", where)),
      element("p", fault.summary),
      element("p.advice", fault.action),
    );
  });
  return cards.length > 0 ? [element("h2", "Hardware health"), ...cards] : [];
}

/** A heading and a card for each, or nothing. @param {Json[]} findings @param {Json[]} gpus */
export function findingCards(findings, gpus) {
  const cards = findings.map((finding) => {
    const places = finding.gpus.map((/** @type {string} */ id) => gpuName(gpus, id)).join(", ");
    const where = [
      finding.id !== finding.title && finding.id,
      finding.server,
      places && `GPU ${places}`,
      !finding.sure && "not sure",
    ]
      .filter(Boolean)
      .join("; ");
    return element(
      `article.${finding.severity}`,
      element("h3", element("span.badge", finding.severity), ` ${finding.title} `, element("small", where)),
      element("p", finding.summary),
      element("p.advice", finding.advice),
    );
  });
  return cards.length > 0 ? [element("h2", "Findings"), ...cards] : [];
}
