// A flame graph's boxes as an SVG document with no scripts.

import { color } from "./theme.js";

const MARGIN = 10;
const HEADING = 34;
const NOT_IN_XML = /[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]/gu;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined)
      element.setAttribute(name, typeof value === "number" ? +value.toFixed(2) : value);
  }
  element.append(...children.map((child) => child.replace?.(NOT_IN_XML, "\ufffd") ?? child));
  return element;
}

export function flamePicture(title, shapes, width, height) {
  const boxes = svg("g", { transform: `translate(${MARGIN} ${HEADING})` });
  for (const { x, y, width, height, fill, opacity, italic, label, hint } of shapes) {
    const rect = svg("rect", {
      x,
      y,
      width: Math.max(width - 1, width * 0.8),
      height,
      fill,
      opacity,
    });
    const box = svg("g", {}, svg("title", {}, hint), rect);
    if (label)
      box.append(
        svg("text", { x: x + 4, y: y + 13, "font-style": italic ? "italic" : undefined }, label),
      );
    boxes.append(box);
  }
  const size = { width: width + 2 * MARGIN, height: height + HEADING + MARGIN };
  const picture = svg(
    "svg",
    {
      ...size,
      viewBox: `0 0 ${size.width} ${size.height}`,
      "font-family": color("--sans"),
      "font-size": 11.5,
      fill: color("--text"),
    },
    svg("rect", { ...size, fill: color("--surface") }),
    svg("text", { x: MARGIN, y: 22, "font-size": 14, "font-weight": 600 }, title),
    boxes,
  );
  return new XMLSerializer().serializeToString(picture);
}
