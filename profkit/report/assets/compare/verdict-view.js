// The first view: the verdict, the doubts about it, and the figures behind it.

import { card, h } from "../lib/dom.js";
import { warningsCard } from "../lib/warnings.js";
import { pairedChart } from "./causes.js";
import { comparison } from "./comparison.js";
import { distributions } from "./distributions.js";

const INKS = new Map([
  ["regressed", "--error"],
  ["errored", "--error"],
  ["FAIL", "--error"],
  ["inconclusive", "--warning"],
  ["missing", "--warning"],
  ["PASS_WITH_WARNING", "--warning"],
  ["improved", "--accent"],
]);
const inked = (word) => h("strong", { style: `color: var(${INKS.get(word) ?? "--text"})` }, word);

export const verdictView = { id: "verdict", title: "Verdict", available: true, create };

function create() {
  const charts = [
    comparison.distributions.length > 0 && distributions(),
    comparison.operators.length > 0 && pairedChart(() => comparison.operators, 8),
  ].filter(Boolean);
  const [deciding, ...others] = comparison.tables.map(tableCard);
  const element = h(
    ".stack",
    headline(),
    warningsCard(comparison.warnings),
    deciding,
    charts.map((chart) => chart.element),
    others,
    h(".columns", comparison.sides.map(about)),
  );
  return { element, update: () => charts.forEach((chart) => chart.update()) };
}

function headline() {
  const sentences = comparison.sentences.map((sentence) => h("p", sentence));
  return h(".figures", h("section.card.verdict", inked(comparison.word), sentences));
}

/** From a table of the text output, whose cells are already written out and worst first. */
function tableCard({ title, headings, rows, note }) {
  const used = [...headings.keys()].filter((column) => rows.some((row) => row[column]));
  const cells = (tag, content) =>
    used.map((n) => h(`${tag}.${headings[n].startsWith(">") ? "number" : "words"}`, content(n)));
  const heading = (n) => h("span.muted", headings[n].replace(/^>/, ""));
  const line = (row) => (n) =>
    ["verdict", "result"].includes(headings[n]) ? inked(row[n]) : row[n];
  const table = h(
    "table",
    { "aria-label": title },
    h("thead", h("tr", cells("th", heading))),
    h(
      "tbody",
      rows.map((row) => h("tr", cells("td", line(row)))),
    ),
  );
  const element = card(title, null, h(".table", table), h("p.note", note));
  element.classList.add("capped");
  return element;
}

function about([name, facts], side) {
  const list = facts.map(([key, value]) => [h("dt", key), h("dd", value)]);
  return card(`${side ? "New" : "Base"}: ${name}`, null, h("dl.facts", list));
}
