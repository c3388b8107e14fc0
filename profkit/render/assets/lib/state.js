// What the page shows lives in the URL fragment, so that Back and shared links work.

const listeners = [];
let values = new URLSearchParams(location.hash.slice(1));

// Browsers refuse a flood of history changes, which a wheel would make, so small ones wait.
const SETTLE_MS = 300;
let pending = null;

function settle() {
  if (pending) history.replaceState(null, "", `#${values}`);
  forget();
}

function forget() {
  clearTimeout(pending);
  pending = null;
}

addEventListener("popstate", () => {
  forget();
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
    if (!replace) settle();
    const before = String(values);
    for (const [key, value] of Object.entries(changes)) {
      if ((value ?? "") === "") values.delete(key);
      else values.set(key, value);
    }
    if (String(values) === before) return;
    if (replace) pending ??= setTimeout(settle, SETTLE_MS);
    else history.pushState(null, "", `#${values}`);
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
