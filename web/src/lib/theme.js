// The theme that the user chose, and its colours for a canvas.

export const THEMES = { auto: "Auto theme", light: "Light", dark: "Dark", contrast: "High contrast" };

/** Tells of every change of the colours. */
export const themeChanges = new EventTarget();

/** @type {Map<string, string>} */
const colours = new Map();
const wantsContrast = matchMedia("(prefers-contrast: more)");
let chosen = "auto";

/** A saved page can lie where the browser allows it no storage. @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The choice then holds until the page is closed.
  }
}

function apply() {
  document.documentElement.dataset.theme = chosen === "auto" && wantsContrast.matches ? "contrast" : chosen;
  colours.clear();
  themeChanges.dispatchEvent(new Event("change"));
}

export const theme = () => chosen;

/** @param {string} name */
export function setTheme(name) {
  chosen = name;
  withStorage((storage) => storage.setItem("theme", name));
  apply();
}

/** A canvas cannot resolve light-dark(), and a property can. @param {string} name Of a variable. */
export function colour(name) {
  if (!colours.has(name)) {
    document.body.style.outlineColor = `var(--${name})`;
    colours.set(name, getComputedStyle(document.body).outlineColor);
  }
  return colours.get(name) ?? "";
}

withStorage((storage) => {
  chosen = storage.getItem("theme") ?? "auto";
});
for (const query of [wantsContrast, matchMedia("(prefers-color-scheme: dark)")])
  query.addEventListener("change", apply);
apply();
