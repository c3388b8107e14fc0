// The samples that the URL selects, and what is worked out from them.

import { CallTree, functionOf, isInlined } from "../lib/call-tree.js";
import { percent, quantity, withUnit } from "../lib/format.js";
import { derived, state } from "../lib/state.js";
import { libraryOf, operatorsById, profile } from "./profile.js";

export const ROW_FILTERS = ["event", "scope", "thread", "op", "range"];
const SHAPES = ["focus", "hide", "inline"];
export const FILTERS = [...ROW_FILTERS, ...SHAPES];

export const currentEvent = () => profile.events[state.index("event", profile.events) ?? 0];
export const currentThread = () => state.index("thread", profile.threads);
export const currentOperator = () => operatorsById.get(state.get("op"));

/** Whether rows are folded stacks, whose weights are the numbers of samples. */
export const isFolded = ({ name, unit }) => name === "samples" && unit === "count";

/** [from, to] in ns, from text such as `100-250`. */
export function parseRange(text) {
  const [from, to] = (/^(\d+)-(\d+)$/.exec(text) ?? []).slice(1).map(Number);
  return from < to ? [from, to] : undefined;
}
export const formatRange = (from, to) => `${Math.round(from)}-${Math.round(to)}`;
export const currentRange = () => parseRange(state.get("range"));

/** Whether there is a choice between the measured part and the whole run. */
export function hasMeasuredPart({ joined, samples: { measured } }) {
  return (
    joined && measured.includes(1) && (profile.inferences.start.length > 0 || measured.includes(0))
  );
}
export const onlyMeasured = () => hasMeasuredPart(currentEvent()) && state.get("scope") !== "all";

/** For each measured inference, how much of its time lies in a range. */
export function inferenceOverlaps([from, to]) {
  const { start, duration } = profile.inferences;
  return start.map((at, n) => Math.max(0, Math.min(to, at + duration[n]) - Math.max(from, at)));
}

/** An inference that is cut counts by the part inside. Less than one is no basis for an average. */
export function inferencesIn(range) {
  const { duration } = profile.inferences;
  if (!range) return duration.length;
  const inferences = sum(inferenceOverlaps(range).map((ns, n) => ns / (duration[n] || 1)));
  return inferences < 1 ? 0 : inferences;
}

/** Sums a tally by one of its columns, over the rows that pass the filter. */
export function sumBy(tally, column, size, { measured, thread, labels, range }) {
  const [weights, counts] = [new Float64Array(size), new Float64Array(size)];
  const operators = labels && new Set(labels);
  const [from, to] = range ? range.map((ns) => ns / tally.tick) : [-Infinity, Infinity];
  const group = tally[column];
  for (let row = 0; row < group.length; row++) {
    if (group[row] < 0 || tally.time[row] < from || tally.time[row] >= to) continue;
    if (measured && !tally.measured[row]) continue;
    if (thread !== undefined && tally.thread[row] !== thread) continue;
    if (operators && !operators.has(tally.operator[row])) continue;
    weights[group[row]] += tally.weight[row];
    counts[group[row]] += tally.count[row];
  }
  return { weights, counts };
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const rowFilter = () => ({
  measured: onlyMeasured(),
  thread: currentThread(),
  labels: currentOperator()?.labels,
  range: currentEvent().timed ? currentRange() : undefined,
});

/** The selected samples, and how to put a weight among them into words. */
export const selection = derived(ROW_FILTERS, () => {
  const [event, filter] = [currentEvent(), rowFilter()];
  const { parent, frame } = profile.tree;
  const { weights, counts } = sumBy(event.samples, "key", parent.length, filter);
  const tree = new CallTree(parent, frame, weights);
  const inferences = filter.measured ? inferencesIn(filter.range) : 0;
  const suffix = inferences ? " per inference" : "";
  const share = (weight) => weight / (tree.total[0] || 1);
  const scaled = (weight) => weight / (inferences || 1);
  return {
    tree,
    samples: sum(isFolded(event) ? weights : counts),
    inferences,
    share,
    scaled,
    unit: event.unit + suffix,
    amount: (weight) => quantity(scaled(weight), event.unit),
    describe: (weight) =>
      `${withUnit(scaled(weight), event.unit)}${suffix} · ${percent(share(weight))}`,
  };
});

/** A target of focusing or hiding is `f` and a function's number, or `l` and a library's. */
export function targets(key) {
  const lists = { f: profile.functions.name, l: profile.libraries };
  return state
    .get(key)
    .split(".")
    .filter((text) => /^[fl]\d+$/.test(text) && text.slice(1) < lists[text[0]].length);
}

function frameTest(key) {
  const numbers = (kind) =>
    new Set(
      targets(key)
        .filter((text) => text[0] === kind)
        .map((text) => +text.slice(1)),
    );
  const [functions, libraries] = [numbers("f"), numbers("l")];
  return (frame) => functions.has(functionOf(frame)) || libraries.has(libraryOf(functionOf(frame)));
}

/** The selection's tree after focusing, hiding and folding. */
export const shapedTree = derived(FILTERS, () => {
  const { tree } = selection();
  if (!SHAPES.some(state.get)) return tree;
  const [isHidden, folded] = [frameTest("hide"), state.get("inline") === "fold"];
  const isFocused = targets("focus").length ? frameTest("focus") : null;
  return tree.reshaped(isFocused, (frame) => isHidden(frame) || (folded && isInlined(frame)));
});

/** {function, self, total}, by falling self weight. */
export const functionTimes = derived(FILTERS, () => {
  const unfiltered = !["thread", "op", "range", ...SHAPES].some(state.get);
  const exact = unfiltered && currentEvent().exact?.[onlyMeasured() ? "measured" : "all"];
  const times = exact
    ? Array.from(exact.function, (number, row) => ({
        function: number,
        self: exact.self[row],
        total: exact.total[row],
      }))
    : shapedTree().functionTimes();
  return times.sort((a, b) => b.self - a.self || b.total - a.total || a.function - b.function);
});
