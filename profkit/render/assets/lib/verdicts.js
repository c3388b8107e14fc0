// Verdicts, and the tables behind them, as the text output has already worded them.

import { card, h } from "./dom.js";

const INKS = new Map([
  ["regressed", "--error"],
  ["errored", "--error"],
  ["failed", "--error"],
  ["FAIL", "--error"],
  ["inconclusive", "--warning"],
  ["missing", "--warning"],
  ["PASS_WITH_WARNING", "--warning"],
  ["improved", "--accent"],
]);
const inked = (word) => h("strong", { style: `color: var(${INKS.get(word) ?? "--text"})` }, word);

/** Side by side. Each is {title, word, sentences}. */
export function verdictCards(findings) {
  const cards = findings.map(({ title, word, sentences }) =>
    h(
      "section.card.verdict",
      { "aria-label": title },
      title && h(".muted", title),
      inked(word),
      sentences.map((sentence) => h("p", sentence)),
    ),
  );
  return h(".figures", cards);
}

/** From a table of the text output, whose cells are already written out and worst first. */
export function tableCard({ title, headings, rows, note }) {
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
