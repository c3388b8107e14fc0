// A flame graph on a canvas, with the root on top. It knows boxes (see flame-layout.js) and
// nothing of what they stand for.

import { LABEL_WIDTH, drawLabel, font, labelFor, prepare } from "./canvas.js";
import { button, download, h } from "./dom.js";
import { follow, layOut, pathTo, zoomOf } from "./flame-layout.js";
import { flamePicture } from "./flame-picture.js";
import { color } from "./theme.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const ROW = 19;
const SLIVER = 2.5;

/** On whole pixels of the screen, which is sharper and quicker than blending two edges. */
function paint(context, fill, opacity, x, width, depth) {
  const scale = devicePixelRatio;
  const left = Math.round(x * scale);
  const across = Math.round((x + width) * scale) - left || 1;
  context.globalAlpha = opacity;
  context.fillStyle = fill;
  context.fillRect(left / scale, depth * ROW, across / scale, ROW - 1);
}

export class FlameGraph {
  #rows = [];
  #stale = true;
  #cursor = null;
  /** The boxes from the root to the one that is zoomed to. */
  path = [];

  /**
   * look(box) gives {label, fill, opacity, italic}, and describe(box) a tooltip.
   * onZoom(zoom) asks the owner to `show` another zoom; onCursor(box) tells of the chosen box.
   */
  constructor({ look, describe, onZoom, onCursor }) {
    Object.assign(this, { look, describe, onZoom, onCursor });
    this.canvas = h("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Backspace zooms out.",
      onmousemove: (event) => this.#hover(event),
      onmouseleave: hideTooltip,
      onblur: hideTooltip,
      onclick: (event) => this.#zoomTo(this.#cellAt(event)),
      oncontextmenu: (event) => this.#choose(event),
      onkeydown: (event) => this.#key(event),
    });
    // A canvas cannot be as tall as a deep stack, so a window-sized one floats over a spacer.
    this.spacer = h(".spacer", this.canvas);
    this.element = h(".flame", { tabindex: -1, onscroll: () => this.#draw() }, this.spacer);
    new ResizeObserver(() => requestAnimationFrame(() => this.#layOut())).observe(this.element);
  }

  get cursor() {
    return this.#cursor?.box ?? this.path.at(-1);
  }

  show(root, zoom = "") {
    const before = this.path.at(-1);
    this.path = follow(root, zoom);
    const moved = this.path.at(-1) !== before;
    if (moved) [this.#stale, this.#cursor] = [true, null];
    this.#layOut();
    if (moved) this.#reveal(this.path.length - 1, 12);
    this.onCursor?.(this.cursor);
  }

  /** Scrolls down to where the heavy stacks end, for a window too short to hold them whole. */
  revealLeaves() {
    const wide = this.element.clientWidth / 4;
    const deepest = this.#rows.findLastIndex((row) => row.some(({ width }) => width >= wide));
    this.#reveal(deepest, 2);
  }

  /** The keys that a view of this graph answers while the keyboard is elsewhere. */
  get keys() {
    const enter = () => this.canvas.focus();
    return { Escape: () => this.onZoom(""), ArrowDown: enter, ArrowRight: enter };
  }

  saveButton(fileName) {
    return button("Save SVG", () => download(fileName, "image/svg+xml", this.#picture()));
  }

  /** The graph as it is zoomed and coloured now, as an SVG document. */
  #picture() {
    const context = this.canvas.getContext("2d");
    const shapes = this.#rows.flat().map(({ box, x, width, depth }) => {
      const look = this.look(box);
      const { title, facts } = this.describe(box);
      const hint = [title, ...facts.filter(Boolean).map((fact) => fact.join(": "))].join("\n");
      return {
        ...look,
        label: labelFor(context, look.label, width),
        hint,
        x,
        y: depth * ROW,
        width,
        height: ROW - 1,
      };
    });
    return flamePicture(document.title, shapes, this.element.clientWidth, this.#rows.length * ROW);
  }

  #layOut() {
    if (!this.path.length || !this.element.clientWidth) return;
    const zoomed = this.#rows[this.path.length - 1]?.[0];
    if (this.#stale || zoomed.width !== this.element.clientWidth) {
      this.#stale = false;
      this.#rows = layOut(this.path, this.element.clientWidth);
      this.#cursor &&= this.#rows[this.#cursor.depth]?.find(({ box }) => box === this.#cursor.box);
      this.spacer.style.height = `${this.#rows.length * ROW}px`;
    }
    this.#draw();
  }

  #draw() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const context = prepare(
      this.canvas,
      clientWidth,
      Math.min(clientHeight, this.#rows.length * ROW),
    );
    context.translate(0, -scrollTop);
    const visible = this.#rows.slice(
      Math.floor(scrollTop / ROW),
      Math.ceil((scrollTop + clientHeight) / ROW),
    );
    const labelled = [];
    for (const row of visible) this.#drawRow(context, row, labelled);
    this.#drawLabels(context, labelled);
    context.globalAlpha = 1;
    if (this.#cursor) {
      const { x, width, depth } = this.#cursor;
      context.strokeStyle = color("--text");
      context.lineWidth = 1.5;
      context.strokeRect(x + 0.75, depth * ROW + 0.75, Math.max(width - 2.5, 1), ROW - 2.5);
    }
  }

  /** Touching slivers of one colour are drawn as one: a large profile has tens of thousands. */
  #drawRow(context, row, labelled) {
    const { depth } = row[0];
    const fade = this.#isAncestor(depth) ? 0.45 : 1;
    const runs = [];
    for (const { box, x, width } of row) {
      const { label, fill, opacity = 1, italic } = this.look(box);
      const run = runs.at(-1);
      if (width >= SLIVER) paint(context, fill, opacity * fade, x, width - 1, depth);
      else if (run?.fill === fill && x - run.end < 0.5) run.end = x + width;
      else runs.push({ fill, start: x, end: x + width });
      if (width >= LABEL_WIDTH) labelled.push({ label, italic, x, width, depth });
    }
    for (const { fill, start, end } of runs) paint(context, fill, 0.7, start, end - start, depth);
  }

  /** One style at a time, since a change of font costs more than a label. */
  #drawLabels(context, labelled) {
    context.fillStyle = color("--text");
    for (const style of ["", "italic"]) {
      context.font = font(style);
      for (const { label, italic, x, width, depth } of labelled) {
        if (Boolean(italic) !== Boolean(style)) continue;
        context.globalAlpha = this.#isAncestor(depth) ? 0.7 : 1;
        drawLabel(context, label, x, depth * ROW + (ROW - 1) / 2, width);
      }
    }
    context.font = font();
  }

  #isAncestor(depth) {
    return depth < this.path.length - 1;
  }

  #cellAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.element.scrollTop) / ROW)];
    return row?.find(({ x, width }) => x <= offsetX && offsetX < x + width);
  }

  #hover(event) {
    const cell = this.#cellAt(event);
    this.canvas.style.cursor = cell ? "pointer" : "";
    if (cell) showTooltip(this.describe(cell.box), event.clientX, event.clientY);
    else hideTooltip();
  }

  #zoomTo(cell) {
    if (cell) this.onZoom(zoomOf(pathTo(cell)));
  }

  #choose(event) {
    const cell = this.#cellAt(event);
    if (!cell || !this.onCursor) return;
    event.preventDefault();
    this.#moveTo(cell);
  }

  #key(event) {
    const zoomed = this.#rows[this.path.length - 1][0];
    const cell = this.#cursor ?? zoomed;
    const row = this.#rows[cell.depth];
    const below = (this.#rows[cell.depth + 1] ?? []).filter(({ above }) => above === cell);
    const action = {
      ArrowUp: () => this.#moveTo(cell.above),
      ArrowDown: () => this.#moveTo(below.sort((a, b) => b.width - a.width)[0]),
      ArrowLeft: () => this.#moveTo(row[row.indexOf(cell) - 1]),
      ArrowRight: () => this.#moveTo(row[row.indexOf(cell) + 1]),
      Enter: () => this.#zoomTo(cell),
      Backspace: () => this.#zoomTo(zoomed.above),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  #moveTo(cell) {
    if (!cell) return;
    this.#cursor = cell;
    this.#reveal(cell.depth, 1);
    this.#draw();
    this.onCursor?.(cell.box);
    const { left, top } = this.spacer.getBoundingClientRect();
    showTooltip(this.describe(cell.box), left + cell.x, top + (cell.depth + 0.5) * ROW);
  }

  /** Scrolls as little as it takes to show a row and some rows below it. */
  #reveal(depth, rowsBelow) {
    const { scrollTop, clientHeight } = this.element;
    const lowest = (depth + 1 + rowsBelow) * ROW - clientHeight;
    this.element.scrollTop = Math.min(Math.max(scrollTop, lowest), Math.max(depth - 1, 0) * ROW);
    if (this.element.scrollTop !== scrollTop) this.#draw();
  }
}
