// The runs that give no figures: those that failed, and those that cannot be read.

import { card, h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { Table } from "../lib/table.js";
import { deviceColumn, minute, reportLink } from "./parts.js";
import { damaged, runs, shownSeries } from "./series.js";

const failures = runs.filter((run) => run.failure).length;

const failedColumns = [
  { title: "Time (UTC)", kind: "minor", value: ({ run }) => minute(run.time) },
  { title: "Case", kind: "name", value: ({ series }) => series.case },
  deviceColumn,
  { title: "Reason", value: ({ run }) => run.failure },
  { title: "Report", value: ({ run }) => run.link, cell: ({ run }) => reportLink(run) },
];

const wrapped = (text) =>
  h("div", { style: "padding: 4px 0; white-space: normal; overflow-wrap: anywhere" }, text);
const damagedColumns = [
  { title: "Run", value: ({ run }) => run, cell: ({ run }) => wrapped(run) },
  { title: "Reason", value: ({ reason }) => reason, cell: ({ reason }) => wrapped(reason) },
];

function failedRows() {
  // The series of one benchmark's several cases share its failures.
  const owners = new Map(
    shownSeries().flatMap((series) => series.failed.map((run) => [run, series])),
  );
  return [...owners].sort(([a], [b]) => b - a).map(([run, series]) => ({ run: runs[run], series }));
}

function create() {
  const [failed, unread] = [new Table("Failed runs"), new Table("Damaged runs")];
  unread.show({ columns: damagedColumns, rows: damaged });
  const element = h(
    ".stack",
    damaged.length &&
      card(`${plural(damaged.length, "damaged run")}, left out`, unread.copyButton, unread.element),
    failures && card("Failed runs", failed.copyButton, failed.element),
  );
  return { element, update: () => failed.show({ columns: failedColumns, rows: failedRows() }) };
}

const total = failures + damaged.length;
export const problemsView = total && {
  id: "problems",
  title: `Problems (${count(total)})`,
  create,
};
