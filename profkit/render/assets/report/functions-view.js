import { card, h } from "../lib/dom.js";
import { searchBox } from "../lib/search.js";
import { state } from "../lib/state.js";
import { Table } from "../lib/table.js";
import { searchMatches } from "./flame-view.js";
import { functionKeys, inspect, showCallers } from "./function-actions.js";
import { functionColumn, libraryColumn, weightColumns } from "./function-columns.js";
import { profile } from "./profile.js";
import { functionTimes, selection, shapedTree } from "./selection.js";

export const functionsView = profile.events.length && {
  id: "functions",
  title: "Functions",
  create,
};

const chosen = () => state.index("fn", profile.functions.name) ?? functionTimes()[0]?.function;

function create() {
  const pick = (row) => showCallers(row.function);
  const [all, callers, callees] = ["Functions", "Callers", "Callees"].map(
    (name) => new Table(name, pick),
  );
  const inspector = h(".inspector");
  const details = h(
    ".stack",
    h("section.card.fixed", inspector),
    [callers, callees].map((table) => card(table.name, table.copyButton, table.element)),
  );
  const list = card(
    "Functions",
    [searchBox("Search functions (regex)"), all.copyButton],
    all.element,
  );
  list.classList.add("wide");

  function update() {
    const [number, matches, times] = [chosen(), searchMatches(), functionTimes()];
    all.show({
      columns: [
        functionColumn,
        libraryColumn,
        ...weightColumns("Self", "self"),
        ...weightColumns("Total", "total"),
      ],
      rows: matches ? times.filter((row) => matches(row.function)) : times,
      isPicked: (row) => row.function === number,
    });
    if ((details.hidden = number === undefined)) return;
    const total = times.find((row) => row.function === number)?.total ?? 0;
    inspect(inspector, number, `total ${selection().describe(total)}`);
    const neighbours = shapedTree().neighbours(number);
    showNeighbours(callers, neighbours.callers, "No caller was sampled.");
    showNeighbours(callees, neighbours.callees, "No callee was sampled.");
  }

  return { element: h(".columns.full", list, details), update, keys: functionKeys(chosen) };
}

function showNeighbours(table, weights, empty) {
  const rows = Array.from(weights, ([number, total]) => ({ function: number, total }));
  table.show({
    columns: [functionColumn, ...weightColumns("Total", "total")],
    rows: rows.sort((a, b) => b.total - a.total),
    empty,
  });
}
