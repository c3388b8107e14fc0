// The search box, whose text is the `q` of the URL.

import { h } from "./dom.js";
import { derived, state } from "./state.js";

/** Null for no search. Text that is no regular expression, such as `operator(`, is taken literally. */
export const searchPattern = derived(["q"], () => {
  const text = state.get("q");
  if (!text) return null;
  try {
    return new RegExp(text, "i");
  } catch {
    return new RegExp(text.replace(/[^\w\s]/g, "\\$&"), "i");
  }
});

export function searchBox(placeholder) {
  const input = h("input", {
    type: "search",
    placeholder,
    "aria-label": placeholder,
    spellcheck: false,
    // One entry in the history for a search, not one for each letter.
    oninput: () => state.set({ q: input.value }, { replace: Boolean(state.get("q")) }),
    onkeydown: (event) => event.key === "Enter" && input.blur(),
  });
  input.value = state.get("q");
  state.subscribe(() => input.value !== state.get("q") && (input.value = state.get("q")));
  return input;
}
