// What the page shows lives in the URL fragment, so that Back and shared links work.

const listeners = [];
let values = new URLSearchParams(location.hash.slice(1));

addEventListener("popstate", () => {
  values = new URLSearchParams(location.hash.slice(1));
  notify();
});

function notify() {
  for (const listener of listeners) listener();
}

export const state = {
  get: (key) => values.get(key) ?? "",

  /** The number under `key` if it indexes `list`, else undefined: links get edited. */
  index(key, list) {
    const number = /^\d+$/.test(state.get(key)) ? Number(state.get(key)) : Infinity;
    return number < list.length ? number : undefined;
  },

  /** An empty value removes its key. `replace` suits changes too small to go Back through. */
  set(changes, { replace = false } = {}) {
    const before = String(values);
    for (const [key, value] of Object.entries(changes)) {
      if ((value ?? "") === "") values.delete(key);
      else values.set(key, value);
    }
    if (String(values) === before) return;
    history[replace ? "replaceState" : "pushState"](null, "", `#${values}`);
    notify();
  },

  subscribe: (listener) => listeners.push(listener),
};

/** Wraps `compute` so that it runs again only when one of `keys` has changed. */
export function derived(keys, compute) {
  let seen, result;
  return () => {
    const now = JSON.stringify(keys.map(state.get));
    if (now !== seen) [seen, result] = [now, compute()];
    return result;
  };
}
