// The filters, which apply to every view.

import { button, fill, h, menu } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { searchBox } from "../lib/search.js";
import { state } from "../lib/state.js";
import { capitalized } from "./parts.js";
import { choices, dimensions, filterKey, series, shownSeries } from "./series.js";

const menus = h(".group");
const element = h(".group", searchBox("Search cases (regex)"), menus);

function filterMenu(name) {
  const current = state.get(filterKey(name));
  // A link from an older page may ask for a value that is gone, which must stay in sight.
  const values = new Set([...(choices.get(name) ?? []), current].filter(Boolean));
  const options = [
    ["", `Any ${name}`],
    ...[...values].map((value) => [value, `${name}: ${value}`]),
  ];
  const select = menu(capitalized(name), options, current, (value) =>
    state.set({ [filterKey(name)]: value }),
  );
  select.style.cssText = `max-width: 13em; ${current && "background: var(--accent-soft); color: var(--accent)"}`;
  return values.size && select;
}

function clear() {
  state.set(Object.fromEntries(["q", ...dimensions.map(filterKey)].map((key) => [key, ""])));
}

export function filterBar() {
  const shown = shownSeries().length;
  const chip = `${count(shown)} of ${count(series.length)} cases`;
  fill(
    menus,
    dimensions.map(filterMenu),
    shown < series.length &&
      button(chip, clear, { class: "chip", "aria-label": `${chip}: clear the filters` }),
  );
  return element;
}
