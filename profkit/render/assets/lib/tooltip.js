// The page's one tooltip.

import { definitions, fill, h } from "./dom.js";
import { clipped } from "./format.js";

const GAP = 14;
const element = h(".tooltip", { role: "status", hidden: "" });

/** `facts` are [name, value]; falsy ones are left out. `x` and `y` are in the viewport. */
export function showTooltip({ title, subtitle, facts = [] }, x, y) {
  fill(
    element,
    h("strong", clipped(title, 400)),
    subtitle && h(".muted", subtitle),
    h("dl", definitions(facts.filter(Boolean))),
  );
  if (!element.isConnected) document.body.append(element);
  element.hidden = false;
  const { width, height } = element.getBoundingClientRect();
  const left = Math.max(4, Math.min(x + GAP, innerWidth - width - GAP));
  const top = y + GAP + height < innerHeight ? y + GAP : Math.max(4, y - GAP - height);
  element.style.translate = `${left}px ${top}px`;
}

export function hideTooltip() {
  element.hidden = true;
}
