// The source and assembly of the hot functions, with the weight of each line and instruction.

import { card, fill, h, menu } from "../lib/dom.js";
import { clipped, fileName, percent } from "../lib/format.js";
import { derived, state } from "../lib/state.js";
import { csvButton } from "../lib/table.js";
import { fullName, libraryName, libraryOf, profile, shortName } from "./profile.js";
import { ROW_FILTERS, currentEvent, rowFilter, selection, sum, sumBy } from "./selection.js";

const { listings } = profile;

export const sourceView = listings.length && profile.events.length && {
  id: "source",
  title: "Source",
  create,
  help: [["j k", "The next hottest line or instruction, and back"]],
};

/** For each listing, the weight at each of its instructions. */
const instructionWeights = derived(ROW_FILTERS, () => {
  const size = sum(listings.map(({ instructions }) => instructions.length));
  const { weights } = sumBy(currentEvent().instructions, "key", size, rowFilter());
  return listings.map(({ first, instructions }) =>
    weights.subarray(first, first + instructions.length),
  );
});

function create() {
  const [source, assembly] = [
    new CodePane("Source", "with the code inlined at each line"),
    new CodePane("Assembly"),
  ];
  const [toolbar, name] = [h(".toolbar"), h("code")];
  source.onPick = ({ places }) => assembly.mark((row) => row.places.includes(places[0]));
  assembly.onPick = ({ places }) => source.mark((row) => places.includes(row.places[0]));
  let [hottest, rank] = [[], 0];
  const leader = () => (source.element.hidden ? assembly : source);
  const step = (by) =>
    leader().pick(hottest[(rank = Math.max(0, Math.min(rank + by, hottest.length - 1)))]);

  function update() {
    const totals = instructionWeights().map(sum);
    const order = [...listings.keys()].sort((a, b) => totals[b] - totals[a]);
    const number = state.index("listing", listings) ?? order[0];
    const [listing, weights] = [listings[number], instructionWeights()[number]];
    const options = order.map((n) => [
      n,
      `${percent(selection().share(totals[n]))} · ${clipped(shortName(listings[n].function), 80)}`,
    ]);
    const about = `${libraryName(libraryOf(listing.function))} · ${selection().describe(totals[number])} of the selection; percentages below are of this function`;
    fill(
      toolbar,
      menu("Function", options, number, (value) => state.set({ listing: value })),
      h("span.muted", about),
    );
    fill(name, fullName(listing.function));

    const instructions = assemblyRows(listing, weights);
    source.element.hidden = !listing.files.length;
    source.show(sourceRows(listing, instructions), totals[number]);
    assembly.show(instructions, totals[number]);
    hottest = leader()
      .rows.filter(({ weight }) => weight)
      .sort((a, b) => b.weight - a.weight);
    step(-Infinity);
  }

  const heading = h("section.card.fixed", h(".inspector", toolbar, name));
  const element = h(
    ".stack.full.listing",
    heading,
    h(".columns", source.element, assembly.element),
  );
  return { element, update, keys: { j: () => step(1), k: () => step(-1) } };
}

// A row is {label, text, weight, places, heading}. A place is "file:line"; an instruction has one
// for its own line and one for each call that it was inlined through.

function assemblyRows({ instructions, files }, weights) {
  let previous;
  return instructions.map(([address, text, lines, afterGap], number) => {
    const where = lines.length ? `${fileName(files[lines.at(-1)[0]].path)}:${lines.at(-1)[1]}` : "";
    const remark = where === previous ? "" : where;
    previous = where;
    const aligned = text.replace(/^([\w.]+) /, (_, mnemonic) => `${mnemonic.padEnd(11)} `);
    return {
      label: address,
      text: aligned,
      remark,
      afterGap,
      weight: weights[number],
      places: lines.map((line) => line.join(":")),
    };
  });
}

function sourceRows({ files, instructions }, assembly) {
  const weights = new Map();
  for (const { places, weight } of assembly) {
    for (const place of new Set(places)) weights.set(place, (weights.get(place) ?? 0) + weight);
  }
  const used = files.map(() => new Set());
  for (const [, , lines] of instructions) for (const [file, line] of lines) used[file].add(line);

  return files.flatMap(({ path, lines, newer }, file) => {
    const weightOf = (line) => weights.get(`${file}:${line}`) ?? 0;
    const sampled = [...used[file]].filter(weightOf).sort((a, b) => a - b);
    if (file && !sampled.length) return [];
    const problem = lines.length
      ? newer && "newer than the binary, so lines may have moved"
      : "not read; --source-map OLD=NEW finds moved files";
    const shown = lines.length ? lines : sampled.map((line) => [line, ""]);
    return shown.map(([line, text], n) => ({
      heading: !n && [
        h("span", { title: path }, fileName(path)),
        problem && h("span.muted", ` · ${problem}`),
      ],
      afterGap: n > 0 && lines.length > 0 && shown[n - 1][0] !== line - 1,
      file: path,
      label: String(line),
      text,
      weight: weightOf(line),
      places: [`${file}:${line}`],
    }));
  });
}

class CodePane {
  rows = [];
  #elements = new Map();

  constructor(title, remark) {
    const copy = csvButton(title, () => this.#csvRows());
    this.body = h(".code", { tabindex: 0, "aria-label": title });
    this.element = card([title, remark && h("span.remark", remark)], copy, this.body);
  }

  show(rows, whole) {
    const { amount } = selection();
    const most = rows.reduce((most, { weight }) => Math.max(most, weight), 1);
    const line = (row) =>
      h(
        "tr.pickable",
        { onclick: () => this.pick(row, false) },
        h("td.number.muted", row.weight && amount(row.weight)),
        h(
          "td.number.weight",
          { style: `--share: ${row.weight / most}` },
          row.weight && percent(row.weight / whole),
        ),
        h("td.number.muted", row.label),
        h("td", row.text, row.remark && h("span.remark", row.remark)),
      );
    const across = (kind, content) => h(`tr.${kind}`, h("td", { colspan: 4 }, content));
    this.rows = rows;
    this.#elements = new Map(rows.map((row) => [row, line(row)]));
    const lines = rows.map((row) => [
      row.heading && across("file", row.heading),
      row.afterGap && across("gap"),
      this.#elements.get(row),
    ]);
    fill(this.body, h("table", h("tbody", lines)));
  }

  pick(row, scroll = true) {
    if (!row) return;
    this.mark((other) => other === row, scroll);
    this.onPick(row);
  }

  /** Highlights the wanted rows, and brings the heaviest of them into view. */
  mark(isWanted, scroll = true) {
    for (const [row, element] of this.#elements)
      element.ariaCurrent = isWanted(row) ? "true" : null;
    const [heaviest] = this.rows.filter(isWanted).sort((a, b) => b.weight - a.weight);
    if (scroll && heaviest)
      this.body.scrollTop = this.#elements.get(heaviest).offsetTop - this.body.clientHeight / 2;
  }

  #csvRows() {
    const { scaled, unit } = selection();
    const rows = this.rows.map(({ file, label, weight, text }) => [
      file ? `${file}:${label}` : `0x${label}`,
      scaled(weight),
      text,
    ]);
    return [["Place", `Weight (${unit})`, "Code"], ...rows];
  }
}
