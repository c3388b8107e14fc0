// The page's data, and the part of it that the URL selects.
//
// A series is one case on one device. It has a history for each of its metrics, by the metric's
// number: {runs, values, lows, highs, steps}. Runs are numbered by commit, oldest first.

import { pageData } from "../lib/packed.js";
import { searchPattern } from "../lib/search.js";
import { derived, state } from "../lib/state.js";

export const { title, dimensions, metrics, runs, series, damaged } = await pageData();

export const labelOf = (one, name) =>
  Object.hasOwn(one.labels, name) ? one.labels[name] : "unknown";

// Links name things, and do not number them, so that they hold for tomorrow's page too.
for (const one of series) one.id = `${one.name} @ ${labelOf(one, "device")}`;
metrics.forEach((metric, number) => {
  const shared = metrics.some((other) => other !== metric && other.name === metric.name);
  Object.assign(metric, { number, id: shared ? `${metric.name} (${metric.unit})` : metric.name });
});

export const commits = [...new Set(runs.map((run) => run.commit))].filter(Boolean);

const natural = new Intl.Collator("en", { numeric: true }).compare;
const distinct = (name) => [...new Set(series.map((one) => labelOf(one, name)))].sort(natural);

/** The values of each dimension in which the cases differ. */
export const choices = new Map(
  dimensions.map((name) => [name, distinct(name)]).filter(([, values]) => values.length > 1),
);

export const filterKey = (name) => `only.${name}`;

export const shownSeries = derived(["q", ...dimensions.map(filterKey)], () => {
  const pattern = searchPattern();
  const filters = dimensions.map((name) => [name, state.get(filterKey(name))]);
  return series.filter(
    (one) =>
      filters.every(([name, wanted]) => !wanted || labelOf(one, name) === wanted) &&
      (!pattern || [one.name, ...Object.values(one.labels)].some((text) => pattern.test(text))),
  );
});

export const metricUnder = (key, fallback = metrics[0]) =>
  metrics.find((metric) => metric.id === state.get(key)) ?? fallback;

/** As a fraction. A step up from zero has no size. */
export const changeOf = ({ before, after }) => (after - before) / Math.abs(before);
export const isWorse = ({ before, after }, metric) => after > before !== metric.higher;
