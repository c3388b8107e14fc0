// A profile's or a comparison's warnings, as a card.

import { card, h } from "./dom.js";
import { plural } from "./format.js";

// Messages put commands and flags in backticks.
const prose = (message) =>
  message.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

/** Nothing if there are none. */
export function warningsCard(warnings) {
  const items = warnings.map(({ code, message }) => h("li", h("span.badge", code), prose(message)));
  return items.length > 0 && card(plural(items.length, "warning"), null, h("ul.notices", items));
}
