// Three columns of nodes (attributes, objects, relations), so that no two can overlap.

import { html, ofObject, svg } from "./dom.js";

const ROW = 36;
const GAPS = [26, 62];
const pen = document.createElement("canvas").getContext("2d");

export function drawGraph({ objects, relations }) {
  const related = relations.flatMap((relation) => [relation.subject, relation.object]);
  const described = [...objects.keys()].filter((index) => objects[index].attributes.length);
  const joined = [...new Set([...related, ...described])];
  const loose = [...objects.keys()].filter((index) => !joined.includes(index));
  const chip = (index) => html("li", ofObject(index, "thing"), objects[index].label);
  return [
    joined.length > 0 && diagram(objects, relations, joined),
    loose.length > 0 && html("ul", { class: "chips" }, loose.map(chip)),
    objects.length === 0 && html("p", { class: "quiet" }, "No objects were found."),
  ].filter(Boolean);
}

function diagram(objects, relations, order) {
  const things = new Map();
  const qualities = [];
  let top = 0;
  for (const index of order) {
    const { label, attributes } = objects[index];
    const rows = Math.max(1, attributes.length);
    const thing = { text: label, y: top + (rows * ROW) / 2, index };
    things.set(index, thing);
    qualities.push(...attributes.map((text, row) => ({ text, y: top + (row + 0.5) * ROW, thing })));
    top += rows * ROW;
  }
  const links = spread(
    relations.map(({ subject, predicate, object }) => {
      const [from, to] = [things.get(subject), things.get(object)];
      return { text: predicate, y: (from.y + to.y) / 2, from, to };
    }),
  );

  let right = 1;
  [qualities, [...things.values()], links].forEach((column, place) => {
    if (column.length === 0) return;
    const left = right + (right > 1 ? GAPS[place - 1] : 0);
    right = left + Math.max(...column.map((node) => widthOf(node.text)));
    for (const node of column) Object.assign(node, { left, right });
  });

  const [width, height] = [right + 1, Math.max(top, ...links.map(({ y }) => y + ROW / 2))];
  const facts = [
    ...links.map(({ from, text, to }) => `${from.text} ${text} ${to.text}`),
    ...qualities.map(({ text, thing }) => `${text} ${thing.text}`),
  ];
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": facts.join("; ") },
    qualities.map((q) => edge(q.thing, [q.right, q.y], [q.thing.left, q.thing.y])),
    links.flatMap(({ from, to, left, y }) => {
      const lean = to.y >= from.y ? 4 : -4;
      return [
        edge(from, [from.right, from.y + lean], [left, y - lean]),
        edge(to, [to.right + 7, to.y - lean], [left, y + lean]),
        svg("path", { ...ofObject(to.index, "arrow"), d: `M${to.right + 1} ${to.y - lean}l8-4v8z` }),
      ];
    }),
    qualities.map((quality) => node(quality, ofObject(quality.thing.index, "quality"))),
    [...things.values()].map((thing) => node(thing, ofObject(thing.index, "thing"))),
    links.map((link) => node(link, { class: "link" })),
  );
}

function spread(nodes) {
  let free = ROW / 2;
  for (const node of nodes.sort((a, b) => a.y - b.y)) {
    node.y = Math.max(node.y, free);
    free = node.y + ROW;
  }
  return nodes;
}

function widthOf(text) {
  pen.font = `600 14px ${getComputedStyle(document.body).fontFamily}`;
  return pen.measureText(text).width + 26;
}

function edge(owner, [x0, y0], [x1, y1]) {
  const middle = (x0 + x1) / 2;
  const d = `M${x0} ${y0}C${middle} ${y0} ${middle} ${y1} ${x1} ${y1}`;
  return svg("path", { ...ofObject(owner.index, "edge"), d });
}

function node({ text, left, right, y }, attributes) {
  return svg(
    "g",
    attributes,
    svg("rect", { x: left, y: y - 13, width: right - left, height: 26, rx: 13 }),
    svg("text", { x: (left + right) / 2, y: y + 4.5 }, text),
  );
}
