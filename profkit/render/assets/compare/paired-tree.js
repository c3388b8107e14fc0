// Both runs' stacks as one tree of flame graph boxes.

export class PairedTree {
  /** Nodes are sorted by parent, and each comes after its own. */
  constructor({ parent, frame, weights, divisors }) {
    this.frame = frame;
    const [base, next] = weights.map((own, side) =>
      Float64Array.from(own, (weight) => weight / divisors[side]),
    );
    // With the larger self weight of the two, a frame that one run lacks still has a width.
    this.self = { base, new: next, both: base.map((weight, node) => Math.max(weight, next[node])) };
    this.total = {};
    for (const [key, own] of Object.entries(this.self)) {
      const total = (this.total[key] = own.slice());
      for (let node = total.length - 1; node > 0; node--) total[parent[node]] += total[node];
    }
    this.childrenEnd = new Int32Array(parent.length);
    for (let node = 1; node < parent.length; node++) this.childrenEnd[parent[node]]++;
    for (let node = 0, end = 1; node < parent.length; node++)
      this.childrenEnd[node] = end += this.childrenEnd[node];
    // The change that gets the full colour. The floor keeps mere noise from getting it.
    this.fullScale = base.reduce(
      (most, _, node) => Math.max(most, Math.abs(this.delta(node))),
      0.05 * this.total.base[0],
    );
  }

  delta(node) {
    return this.total.new[node] - this.total.base[node];
  }

  childrenOf(node) {
    const first = node ? this.childrenEnd[node - 1] : 1;
    return Array.from({ length: this.childrenEnd[node] - first }, (_, n) => first + n);
  }
}

/** `width` is "base", "new" or "both". The order of boxes is the same for all three. */
export class PairedBox {
  #children;

  constructor(tree, width, node = 0) {
    Object.assign(this, { tree, width, node });
    this.key = node ? tree.frame[node] : undefined;
    this.total = tree.total[width][node];
  }

  get children() {
    const { tree, width, node } = this;
    return (this.#children ??= tree
      .childrenOf(node)
      .filter((child) => tree.total[width][child])
      .sort((a, b) => tree.total.both[b] - tree.total.both[a])
      .map((child) => new PairedBox(tree, width, child)));
  }
}
