// The points that no other beats on both axes.

/** From the best x to the best y. A sign is 1 where less is better, and -1 where more is. */
export function paretoFront(points, xSign, ySign) {
  const sorted = points.toSorted((a, b) => xSign * (a.x - b.x) || ySign * (a.y - b.y));
  const front = [];
  for (const point of sorted) {
    const last = front.at(-1);
    const ties = last && point.x === last.x && point.y === last.y;
    if (!last || ties || ySign * point.y < ySign * last.y) front.push(point);
  }
  return front;
}
