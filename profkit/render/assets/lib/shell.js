// The frame of a page: its header, tabs, keys and help.

import { button, definitions, fill, h } from "./dom.js";
import { state } from "./state.js";
import { onThemeChange, toggleTheme } from "./theme.js";
import { hideTooltip } from "./tooltip.js";

/**
 * A view is {id, title, create(), help}; `help` lists [keys, meaning]. `create` runs when the view
 * is first shown and gives {element, update(), keys}, where `keys` maps a key to its action.
 * `toolbar(view)` gives what stands between the tabs and the view; the same result as last time
 * leaves it untouched. A view with no data is falsy, and gets no tab.
 */
export function startPage({ title, subtitle, views, toolbar }) {
  views = views.filter(Boolean);
  const created = new Map();
  const current = () => views.find(({ id }) => id === state.get("view")) ?? views[0];
  const open = (view) => state.set({ view: view.id });
  const [tabs, tools, main] = [
    h("nav", { "aria-label": "Views" }),
    h(".toolbar.filters"),
    h("main"),
  ];
  const help = helpDialog(views);
  let shownTools;
  tabs.append(...views.map((view) => button(view.title, () => open(view))));

  function update() {
    const view = current();
    hideTooltip();
    views.forEach((each, n) => (tabs.children[n].ariaCurrent = each === view ? "true" : null));
    const wanted = toolbar?.(view);
    if (wanted !== shownTools) fill(tools, (shownTools = wanted));
    if (!created.has(view)) created.set(view, view.create());
    const { element, update } = created.get(view);
    if (main.firstChild !== element) fill(main, element).scrollTo(0, 0);
    update();
    main.dataset.view = view.id;
  }

  const pageKeys = {
    ...Object.fromEntries(views.map((view, number) => [number + 1, () => open(view)])),
    "/": () => main.querySelector("input[type=search]")?.select(),
    "?": () => help.showModal(),
    t: toggleTheme,
  };
  addEventListener("keydown", (event) => {
    const taken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (taken || help.open || event.target.matches("input, select")) return;
    const action = created.get(current()).keys?.[event.key] ?? pageKeys[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });

  const header = h(
    "header.top",
    h(
      ".identity",
      h("span.logo", "profkit"),
      h("h1", { title }, title),
      h("span.muted", { title: subtitle }, subtitle),
    ),
    h(
      ".actions",
      button("◐", toggleTheme, { title: "Light or dark (t)", "aria-label": "Light or dark" }),
      button("?", pageKeys["?"], { title: "Keys (?)", "aria-label": "Keys" }),
    ),
    tabs,
  );
  document.getElementById("loading").replaceWith(header, tools, main, help);
  state.subscribe(update);
  onThemeChange(update);
  update();
}

function helpDialog(views) {
  const everywhere = [
    [`1 – ${views.length}`, "Open a view"],
    ["/", "Search, by regular expression"],
    ["Tab ↑ ↓ Enter", "Move through controls and rows, and choose"],
    ["t", "Light or dark"],
    ["?", "This help"],
  ];
  const sections = [
    { title: "Everywhere", help: everywhere },
    ...views.filter((view) => view.help),
  ];
  const keys = (text) => text.split(" ").map((key) => (key === "–" ? key : h("kbd", key)));
  const dialog = h(
    "dialog",
    { "aria-label": "Keys", onclick: (event) => event.target === dialog && dialog.close() },
    h(
      "header",
      h("h2", "Keys"),
      button("Close", () => dialog.close()),
    ),
    sections.map(({ title, help }) => [
      h("h3", title),
      h("dl", definitions(help.map(([key, meaning]) => [keys(key), meaning]))),
    ]),
  );
  return dialog;
}
