// Light or dark, and the style sheet's colours for whatever draws outside of CSS.

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
const colors = new Map();
const listeners = [];

const HUES = 10;
const hues = Array.from({ length: HUES }, (_, number) => `--hue-${number}`);
export const hue = (number) => hues[number % HUES];

/** The value of a custom property, such as `--text`. */
export function color(name) {
  if (!colors.has(name)) colors.set(name, getComputedStyle(root).getPropertyValue(name).trim());
  return colors.get(name);
}

export const onThemeChange = (listener) => listeners.push(listener);
export const toggleTheme = () => apply(root.dataset.theme !== "dark");

function apply(dark) {
  root.dataset.theme = dark ? "dark" : "light";
  colors.clear();
  for (const listener of listeners) listener();
}

system.addEventListener("change", () => apply(system.matches));
apply(system.matches);
