// A call tree as the boxes of a flame graph. A box's key is its frame; the root has none.
// Children are made when first asked for, so the cost follows what is drawn and not the tree.

const heaviestFirst = (a, b) => b.total - a.total || a.key - b.key;

export class TopDownBox {
  #children;

  constructor(tree, node = 0) {
    this.tree = tree;
    this.node = node;
    this.key = node ? tree.frame[node] : undefined;
    this.total = tree.total[node];
    this.self = tree.self[node];
  }

  get children() {
    const { tree, node } = this;
    return (this.#children ??= tree
      .childrenOf(node)
      .map((child) => new TopDownBox(tree, child))
      .sort(heaviestFirst));
  }
}

/** Stacks read from the leaf: the first row is self time, and under each box are its callers. */
export class InvertedBox {
  #children;
  total = 0;
  // For each stack that passes through this box: its next node towards the root, and its weight.
  #next = [];
  #weights = [];

  constructor(tree, key) {
    this.tree = tree;
    this.key = key;
    if (key === undefined) tree.self.forEach((weight, node) => weight && this.#add(node, weight));
  }

  #add(node, weight) {
    this.total += weight;
    if (!node) return;
    this.#next.push(node);
    this.#weights.push(weight);
  }

  get children() {
    if (this.#children) return this.#children;
    const { frame, parent } = this.tree;
    const boxes = new Map();
    this.#next.forEach((node, stack) => {
      let box = boxes.get(frame[node]);
      if (!box) boxes.set(frame[node], (box = new InvertedBox(this.tree, frame[node])));
      box.#add(parent[node], this.#weights[stack]);
    });
    this.#next = this.#weights = null;
    return (this.#children = [...boxes.values()].sort(heaviestFirst));
  }
}
