// The columns of a table whose rows are {function, self, total}.

import { swatch } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { fullName, libraryColor, libraryName, libraryOf, shortName } from "./profile.js";
import { selection } from "./selection.js";

export const functionColumn = {
  title: "Function",
  kind: "name",
  value: (row) => fullName(row.function),
  cell: (row) => [swatch(libraryColor(libraryOf(row.function))), shortName(row.function)],
};

export const libraryColumn = {
  title: "Library",
  kind: "minor",
  optional: true,
  value: (row) => libraryName(libraryOf(row.function)),
};

/** A weight, per inference where there are inferences, and its share of the selection. */
export function weightColumns(title, field) {
  const { scaled, share, amount, unit } = selection();
  const part = (row) => share(row[field]);
  return [
    { title, unit, hint: unit, value: (row) => scaled(row[field]), format: (_, row) => amount(row[field]) },
    { title: `${title} %`, value: (row) => 100 * part(row), format: (value) => percent(value / 100), bar: part },
  ];
}
