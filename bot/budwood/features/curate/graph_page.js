"use strict";
const { nodes, edges } = JSON.parse(document.getElementById("data").textContent);
const [svg, search, totals, details, found] = ["svg", "input", "#totals", "#details", "#found"].map((selector) =>
  document.querySelector(selector),
);
const byId = new Map(nodes.map((node) => [node.id, Object.assign(node, { near: [] })]));
const MOST_LABELS = 30;
const view = { x: 0, y: 0, width: 400 };

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function draw() {
  for (const edge of edges) {
    const [from, to] = [byId.get(edge.source), byId.get(edge.target)];
    from.near.push(to);
    to.near.push(from);
    edge.element = add(svg, "line", { class: edge.kind, x1: from.x, y1: from.y, x2: to.x, y2: to.y });
  }
  for (const node of nodes) {
    const radius = 8 + Math.min(8, Math.sqrt(node.uses));
    node.element = add(svg, "g", { class: `node ${node.kind}`, transform: `translate(${node.x} ${node.y})` });
    const shape = { x: -radius, y: -radius, width: 2 * radius, height: 2 * radius };
    add(node.element, "rect", { class: "mark", rx: node.kind === "memory" ? radius : 2, ...shape });
    add(node.element, "text", { x: radius + 3, dy: ".35em" }, node.label.slice(0, 40));
    node.element.addEventListener("click", () => choose(node));
  }
}

function look() {
  const scale = view.width / svg.clientWidth;
  const height = svg.clientHeight * scale;
  svg.setAttribute("viewBox", `${view.x - view.width / 2} ${view.y - height / 2} ${view.width} ${height}`);
  svg.style.fontSize = `${12 * scale}px`;
  svg.classList.toggle("close", scale < 0.5);
}

function fit() {
  const reach = (axis) => nodes.reduce((most, node) => Math.max(most, Math.abs(node[axis])), 150) * 2 + 120;
  view.width = Math.max(reach("x"), (reach("y") * svg.clientWidth) / svg.clientHeight);
  look();
}

function highlight(shown, chosen = null) {
  const lit = new Set(shown);
  for (const node of nodes) {
    node.element.classList.toggle("dim", !lit.has(node));
    node.element.classList.toggle("chosen", node === chosen);
  }
  for (const { element, source, target } of edges) {
    element.classList.toggle("dim", !(lit.has(byId.get(source)) && lit.has(byId.get(target))));
  }
  svg.classList.toggle("few", lit.size <= MOST_LABELS);
  found.replaceChildren();
  for (const node of shown.filter((each) => each !== chosen)) {
    add(add(found, "li"), "button", {}, node.label).addEventListener("click", () => {
      Object.assign(view, { x: node.x, y: node.y, width: Math.min(view.width, 1.2 * svg.clientWidth) });
      look();
      choose(node);
    });
  }
}

function choose(node) {
  details.replaceChildren();
  add(details, "h2", {}, node.label);
  if (node.text !== node.label) add(details, "p", {}, node.text);
  const facts = [node.kind, node.category !== node.kind && node.category, node.pinned && "pinned"];
  add(details, "p", {}, [...facts, node.uses && `uses: ${node.uses}`].filter(Boolean).join(" · "));
  add(details, "a", { href: node.link }, node.kind === "memory" ? `${node.path}, line ${node.line}` : node.path);
  for (const [action, command] of Object.entries(node.commands)) {
    add(details, "h3", {}, action);
    add(details, "code", {}, command);
  }
  if (node.near.length) add(details, "h3", {}, "Linked to");
  highlight([node, ...node.near], node);
}

function filter() {
  const wanted = search.value.trim().toLowerCase();
  details.replaceChildren();
  highlight(nodes.filter((node) => `${node.label} ${node.text} ${node.category}`.toLowerCase().includes(wanted)));
}

svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const width = Math.min(1e5, Math.max(100, view.width * Math.exp(event.deltaY / 500)));
  const share = width / view.width;
  Object.assign(view, { x: point.x + (view.x - point.x) * share, y: point.y + (view.y - point.y) * share, width });
  look();
});
svg.addEventListener("pointermove", (event) => {
  if (!event.buttons) return;
  view.x -= (event.movementX * view.width) / svg.clientWidth;
  view.y -= (event.movementY * view.width) / svg.clientWidth;
  look();
});
search.addEventListener("input", filter);
addEventListener("keydown", (event) => event.key === "Escape" && filter());
addEventListener("resize", look);

const skills = nodes.filter((node) => node.kind === "skill").length;
totals.textContent =
  `Skills (squares): ${skills}. Memory entries (circles): ${nodes.length - skills}. Links: ${edges.length}, ` +
  "dotted for shared words. Drag to move, scroll to zoom, click a node, and press Escape to let it go.";
draw();
fit();
filter();
