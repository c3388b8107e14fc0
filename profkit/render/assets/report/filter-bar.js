// The controls that choose which samples every view shows.

import { button, h, menu, segments } from "../lib/dom.js";
import { duration, percent, plural } from "../lib/format.js";
import { derived, state } from "../lib/state.js";
import { libraryName, profile, shortName, threadName } from "./profile.js";
import {
  FILTERS,
  currentEvent,
  currentOperator,
  currentRange,
  currentThread,
  hasMeasuredPart,
  isFolded,
  onlyMeasured,
  selection,
  sum,
  sumBy,
  targets,
} from "./selection.js";

export const filterBar = derived(FILTERS, () => {
  if (!profile.events.length) return chips();
  return [scopeSwitch(), eventMenu(), threadMenu(), chips(), h("span.grow"), summary()];
});

function scopeSwitch() {
  const measured = profile.inferences.start.length ? "Measured inferences" : "After warm-up";
  const options = [
    ["", measured],
    ["all", "Whole run"],
  ];
  const choose = (scope) => state.set({ scope });
  return (
    hasMeasuredPart(currentEvent()) &&
    segments("Scope", options, onlyMeasured() ? "" : "all", choose)
  );
}

function eventMenu() {
  const options = profile.events.map(({ name }, number) => [number || "", name]);
  const current = state.index("event", options) || "";
  return options.length > 1 && menu("Event", options, current, (event) => state.set({ event }));
}

const threadOptions = derived(["event", "scope", "thread"], () => {
  const { weights } = sumBy(currentEvent().samples, "thread", profile.threads.length, {
    measured: onlyMeasured(),
  });
  const whole = sum(weights) || 1;
  return [...weights.keys()]
    .filter((thread) => weights[thread] || thread === currentThread())
    .sort((a, b) => weights[b] - weights[a])
    .map((thread) => [thread, `${threadName(thread)} · ${percent(weights[thread] / whole)}`]);
});

function threadMenu() {
  const options = [["", "All threads"], ...threadOptions()];
  const needed = options.length > 2 || currentThread() !== undefined;
  return (
    needed && menu("Thread", options, currentThread() ?? "", (thread) => state.set({ thread }))
  );
}

function chips() {
  const chip = (label, changes) =>
    button(label, () => state.set(changes), { class: "chip", title: "Remove this filter" });
  const nameOf = (target) => (target[0] === "f" ? shortName : libraryName)(Number(target.slice(1)));
  const without = (target) =>
    targets("hide")
      .filter((other) => other !== target)
      .join(".");
  const [operator, range] = [currentOperator(), currentRange()];
  return [
    operator && chip(`Operator: ${operator.name}`, { op: "" }),
    range && chip(`${duration(range[1] - range[0])} from ${duration(range[0])}`, { range: "" }),
    ...targets("focus").map((target) => chip(`Focus: ${nameOf(target)}`, { focus: "", zoom: "" })),
    ...targets("hide").map((target) =>
      chip(`Hidden: ${nameOf(target)}`, { hide: without(target) }),
    ),
    state.get("inline") === "fold" && chip("Inlined calls folded", { inline: "" }),
  ];
}

function summary() {
  const { samples, inferences } = selection();
  const of = isFolded(currentEvent()) ? "" : ` of ${currentEvent().name}`;
  const over = inferences ? ` in ${plural(inferences, "inference")}` : "";
  const blended = currentEvent().samples.blended && (state.get("thread") || state.get("op"));
  const merging = currentRange() || blended ? profile.thinned.samples : [];
  const thinned = [...profile.thinned.tree, ...merging].join(" ");
  return [
    thinned && h("span.badge", { title: thinned }, "thinned"),
    h("span.muted.summary", plural(samples, "sample") + of + over),
  ];
}
