// Where the boxes of a flame graph go.
//
// A box is {key, total, children}. Keys are numbers that differ among siblings. `children` may be
// a lazy getter: only boxes wide enough to see are asked.

const MIN_WIDTH = 0.6;

/** The boxes from the root along a zoom, for as far as they exist. */
export function follow(root, zoom) {
  const path = [root];
  for (const key of zoom.split(".")) {
    const next = path.at(-1).children.find((child) => child.key === parseInt(key, 36));
    if (!next) break;
    path.push(next);
  }
  return path;
}

/** Rows of cells {box, x, width, depth, above}, with the last box of `path` filling `width`. */
export function layOut(path, width) {
  const rows = [];
  for (const box of path)
    rows.push([{ box, x: 0, width, depth: rows.length, above: rows.at(-1)?.[0] }]);
  const scale = width / path.at(-1).total;
  for (;;) {
    const row = [];
    for (const above of rows.at(-1)) {
      let x = above.x;
      for (const box of above.box.children) {
        const width = box.total * scale;
        if (width >= MIN_WIDTH) row.push({ box, x, width, depth: rows.length, above });
        x += width;
      }
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

export function pathTo(cell) {
  const path = [];
  for (; cell; cell = cell.above) path.push(cell.box);
  return path.reverse();
}

/** A path from the root as text for the URL. */
export function zoomOf([, ...boxes]) {
  return boxes.map(({ key }) => key.toString(36)).join(".");
}
