// Telling cases apart by colour and by marker, each standing for a dimension of the reader's choice.

import { h, menu } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { state } from "../lib/state.js";
import { choices, filterKey, labelOf } from "./series.js";

// Middle tones, which read on both themes. The last of each list stands for all further values.
const INKS = [
  "#4c86dd",
  "#ee7f2d",
  "#2fa572",
  "#d9548f",
  "#9370db",
  "#c4a318",
  "#27b0c4",
  "#a86f4c",
  "#8b929b",
];
const SYMBOLS = {
  circle: "●",
  square: "■",
  diamond: "◆",
  "triangle-up": "▲",
  "triangle-down": "▼",
  star: "★",
  cross: "✚",
};
const NONE = "none";

class Look {
  /** It starts as the first of `preferred` in which the cases differ. */
  constructor(title, styles, sample, preferred) {
    Object.assign(this, { title, styles, sample, key: title.toLowerCase() });
    this.initial = preferred.find((name) => choices.has(name)) ?? NONE;
  }

  get dimension() {
    const wanted = state.get(this.key);
    return wanted === NONE || choices.has(wanted) ? wanted : this.initial;
  }

  /** From a series to its style. A value keeps its style whatever the filters are. */
  styler() {
    const { dimension, styles } = this;
    const known = new Map(
      choices.get(dimension)?.map((value, n) => [value, styles[n] ?? styles.at(-1)]),
    );
    return (series) => known.get(labelOf(series, dimension)) ?? styles[0];
  }

  menu() {
    const options = [NONE, ...choices.keys()].map((name) => [name, `${this.title}: ${name}`]);
    return menu(this.title, options, this.dimension, (name) => state.set({ [this.key]: name }));
  }

  /** A click on an entry shows that value alone, and another shows all again. */
  legend() {
    const { dimension, styles } = this;
    const values = choices.get(dimension) ?? [];
    const named = values.length > styles.length ? values.slice(0, styles.length - 1) : values;
    const key = filterKey(dimension);
    const entry = (value, n) => {
      const only = state.get(key) === value;
      const onclick = () => state.set({ [key]: only ? "" : value });
      const attributes = {
        onclick,
        "aria-pressed": only,
        "data-id": `${this.key} ${n}`,
        style: "height: 20px; padding: 0 4px; border: 0",
      };
      return h("button", attributes, this.sample(styles[n]), ` ${value}`);
    };
    const others = values.length - named.length;
    const rest = others && h("span", this.sample(styles.at(-1)), ` ${count(others)} others`);
    return (
      values.length &&
      h(
        ".legend",
        {
          role: "group",
          "aria-label": `${this.title}s`,
          style: "align-items: center; padding-top: 0",
        },
        dimension,
        named.map(entry),
        rest,
      )
    );
  }
}

export const colours = new Look(
  "Colour",
  INKS,
  (ink) => h("span", { style: `color: ${ink}` }, "●"),
  ["device", "runtime", "model", "variant"],
);
export const markers = new Look("Marker", Object.keys(SYMBOLS), (name) => SYMBOLS[name], [
  "processor",
  "backend",
  "precision",
  "threads",
]);
