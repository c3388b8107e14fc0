// The page's data, and the names and colours of the things in it.

import { fileName } from "../lib/format.js";
import { pageData } from "../lib/packed.js";
import { hue } from "../lib/theme.js";
import { functionOf } from "./call-tree.js";

export const profile = await pageData();
const { functions, libraries, threads, tree, events, breakdown } = profile;

export const fullName = (number) => functions.name[number];
export const shortName = (number) => functions.short[number];
export const libraryOf = (number) => functions.library[number];
export const libraryName = (library) => fileName(libraries[library].path);

export const threadName = (thread) => `${threads[thread].name || "thread"} (${threads[thread].tid})`;

/** Libraries by the main event's self weight, so that the heaviest never share a colour. */
const libraryRank = (() => {
  const weights = new Float64Array(libraries.length);
  const { key, weight } = events[0]?.samples ?? { key: [] };
  key.forEach((node, row) => (weights[libraryOf(functionOf(tree.frame[node]))] += weight[row]));
  const ranked = [...weights.keys()].filter((n) => !libraries[n].kernel).sort((a, b) => weights[b] - weights[a]);
  return new Map(ranked.map((library, rank) => [library, rank]));
})();

export const libraryColor = (library) => (libraries[library].kernel ? "--kernel" : hue(libraryRank.get(library)));

const typeRank = new Map(breakdown.type.map(({ type }, rank) => [type, rank]));
export const operatorColor = (type) => (typeRank.has(type) ? hue(typeRank.get(type)) : "--neutral");

/** Each operator row gets the id by which the URL names it. */
export const operatorsById = new Map(
  ["type", "node"].flatMap((by) => breakdown[by].map((row, number) => [(row.id = by[0] + number), row])),
);

/** The listing that shows a function's code: its own, or else the hottest it is inlined into. */
export function listingOf(number) {
  const own = profile.listings.findIndex((listing) => listing.function === number);
  return own >= 0 ? own : profile.listings.findIndex((listing) => listing.functions.includes(number));
}
