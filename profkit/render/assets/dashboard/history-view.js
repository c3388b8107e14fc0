// Each case's history of one metric: a chart of the chosen case above a table of all of them.

import { Chart } from "../lib/chart.js";
import { card, fill, h, segments } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { state } from "../lib/state.js";
import { Table } from "../lib/table.js";
import { drawHistory, sparkline } from "./history-chart.js";
import {
  caseColumn,
  deviceColumn,
  metricColumn,
  metricMenu,
  openReport,
  reportLink,
  stepMark,
} from "./parts.js";
import { changeOf, dimensions, metricUnder, metrics, runs, shownSeries } from "./series.js";

export const RECENT = 200;
const LENGTHS = [
  ["", `Newest ${RECENT}`],
  ["all", "All runs"],
];
const MOST_LINKS = 6;

/** The end of a history. Its steps are renumbered, and keep the run before them. */
function newestOf(history, length) {
  const first = Math.max(history.runs.length - length, 0);
  const columns = ["runs", "values", "lows", "highs"].map((key) => [
    key,
    history[key].slice(first),
  ]);
  const steps = history.steps
    .filter(({ at }) => at > first)
    .map((step) => ({ ...step, at: step.at - first }));
  return { ...Object.fromEntries(columns), steps, whole: !first };
}

function caseRows(metric) {
  const length = state.get("runs") === "all" ? Infinity : RECENT;
  return shownSeries()
    .filter((series) => series.histories[metric.number])
    .map((series) => {
      const all = series.histories[metric.number];
      const history = newestOf(all, length);
      const newest = Math.max(history.runs.at(-1), series.failed.at(-1) ?? 0);
      return {
        series,
        history,
        total: all.runs.length,
        step: all.steps.at(-1),
        newest: runs[newest],
      };
    });
}

const columnsFor = (metric) => [
  caseColumn,
  deviceColumn,
  {
    title: "History",
    kind: "minor",
    value: () => "",
    cell: ({ history }) => sparkline(history, metric),
  },
  metricColumn("Latest", metric, ({ history }) => history.values.at(-1)),
  {
    title: "Last change",
    value: ({ step }) => step && changeOf(step),
    format: (_, { step }) => stepMark(step, metric),
  },
  { title: "Runs", kind: "minor", value: ({ total }) => total, format: count },
  {
    title: "Report",
    value: ({ newest }) => newest.link,
    cell: ({ newest }) => [reportLink(newest), newest.failure && [" ", h("span.badge", "failed")]],
  },
];

function stepLinks({ history }, metric) {
  const links = history.steps.slice(-MOST_LINKS).map((step) => {
    const [before, after] = [step.at - 1, step.at].map((at) => reportLink(runs[history.runs[at]]));
    return h("span", stepMark(step, metric), " ", before, " → ", after);
  });
  const earlier = history.steps.length - links.length;
  return links.length
    ? [h("span", earlier ? `Changes, after ${count(earlier)} earlier:` : "Changes:"), links]
    : h("span", "No change points in these runs. Click one for its report.");
}

function create() {
  const chart = new Chart("History", (run) => openReport(runs[run]));
  const table = new Table("Cases", ({ series }) => state.set({ case: series.id }));
  const [heading, controls, steps] = [h("span"), h(".group"), h(".legend")];
  const top = card(heading, controls, chart.element, steps);
  top.classList.add("fixed");

  function update() {
    const metric = metricUnder("metric");
    const rows = caseRows(metric);
    const picked = rows.find(({ series }) => series.id === state.get("case")) ?? rows[0];
    const lengths = segments("Runs", LENGTHS, state.get("runs"), (runs) => state.set({ runs }));
    fill(
      controls,
      rows.some(({ total }) => total > RECENT) && lengths,
      metricMenu("Metric", "metric"),
    );
    table.show({ columns: columnsFor(metric), rows, isPicked: (row) => row === picked });
    chart.element.hidden = steps.hidden = !picked;
    if (!picked) return fill(heading, `No case here has ${metric.name}`);
    const { name, labels } = picked.series;
    const facts = dimensions.filter((each) => Object.hasOwn(labels, each));
    const said = facts.map((each) =>
      each === "threads" ? `threads: ${labels[each]}` : labels[each],
    );
    fill(heading, name, h("span.remark", [...new Set(said)].join(" · ")));
    fill(steps, stepLinks(picked, metric));
    const { history, series } = picked;
    const failed = series.failed.filter((run) => history.whole || run > history.runs[0]);
    drawHistory(chart, history, failed, metric);
  }
  const cases = card("Cases", table.copyButton, table.element);
  return {
    element: h(".full", { style: "min-height: 620px" }, h(".stack.full", top, cases)),
    update,
  };
}

export const historyView = metrics.length && { id: "history", title: "History", create };
