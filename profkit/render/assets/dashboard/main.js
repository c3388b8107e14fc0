// The dashboard: many runs, as histories and as trade-offs.

import { plural } from "../lib/format.js";
import { startPage } from "../lib/shell.js";
import { filterBar } from "./filter-bar.js";
import { historyView } from "./history-view.js";
import { problemsView } from "./problems-view.js";
import { commits, runs, series, title } from "./series.js";
import { stepsView } from "./steps-view.js";
import { tradeOffView } from "./trade-off-view.js";

const counts = [
  plural(runs.length, "run"),
  plural(series.length, "case"),
  commits.length && plural(commits.length, "commit"),
];

startPage({
  title,
  subtitle: counts.filter(Boolean).join(" · "),
  views: [historyView, stepsView, tradeOffView, problemsView],
  toolbar: filterBar,
});
