import { button, h } from "../lib/dom.js";
import { derived, state } from "../lib/state.js";
import { profile } from "./profile.js";
import {
  currentRange,
  currentThread,
  formatRange,
  inferenceOverlaps,
  parseRange,
} from "./selection.js";
import { TrackCanvas } from "./track-canvas.js";
import { makeTracks } from "./tracks.js";

export const timelineView = profile.duration && {
  id: "timeline",
  title: "Timeline",
  create,
  help: [
    ["w s", "Zoom in and out; also Ctrl and the wheel"],
    ["a d", "Move left and right; also Shift and the wheel"],
    ["[ ]", "Select the previous or next inference"],
    ["r", "Select what is visible"],
    ["z", "Zoom to the selection, or to the whole run"],
    ["Esc", "Clear the selection"],
  ],
};

const tracks = derived(["event"], makeTracks);
const whole = [0, profile.duration];
const currentWindow = () => parseRange(state.get("window")) ?? whole;

function select(range) {
  // Loading and warm-up would show no samples if only the measured ones were kept.
  const unmeasured =
    range && profile.inferences.start.length && !inferenceOverlaps(range).some(Boolean);
  state.set({ range: range && formatRange(...range), ...(unmeasured && { scope: "all" }) });
}

function around([from, to]) {
  const margin = (to - from) * 0.05;
  return formatRange(Math.max(from - margin, 0), to + margin);
}

function selectInference(direction) {
  const { start, duration } = profile.inferences;
  const [now] = currentRange() ?? [-direction * Infinity];
  const next =
    direction > 0 ? start.findIndex((at) => at > now) : start.findLastIndex((at) => at < now);
  const range = [start[next], start[next] + duration[next]];
  if (next >= 0) state.set({ range: formatRange(...range), window: around(range) });
}

function create() {
  const canvas = new TrackCanvas(profile.duration, {
    onWindow: (window) => state.set({ window: formatRange(...window) }, { replace: true }),
    onRange: select,
    onThread: (thread) =>
      profile.events.length && state.set({ thread: thread === currentThread() ? "" : thread }),
  });
  const keys = {
    w: () => canvas.move({ factor: 0.5 }),
    s: () => canvas.move({ factor: 2 }),
    a: () => canvas.move({ shift: -0.25 }),
    d: () => canvas.move({ shift: 0.25 }),
    r: () => select(currentWindow()),
    z: () => state.set({ window: currentRange() && around(currentRange()) }),
    "[": () => selectInference(-1),
    "]": () => selectInference(1),
    Escape: () => select(),
  };
  const control = (label, key) => button(label, keys[key], { title: `Key: ${key}` });
  const toSelection = control("Zoom to selection", "z");
  const toolbar = h(
    ".toolbar",
    h("span.muted.grow", "Drag, or click a span, to filter the other views."),
    profile.inferences.start.length &&
      h(".segments", control("‹ Inference", "["), control("Inference ›", "]")),
    h(".segments", control("Zoom out", "s"), control("Zoom in", "w")),
    toSelection,
    button("Show all", () => state.set({ window: "" })),
  );

  function update() {
    toSelection.hidden = !currentRange();
    canvas.show({
      tracks: tracks(),
      window: currentWindow(),
      range: currentRange(),
      thread: currentThread(),
    });
  }
  return {
    element: h(
      "section.card.full",
      toolbar,
      canvas.element,
      h("p.note", profile.thinned.timeline.join(" ")),
    ),
    update,
    keys,
  };
}
