// The graph as SVG.

import { icon, svg, textWidth } from "../dom.js";
import { ICONS } from "../parts.js";
import { link } from "../route.js";
import { layout } from "./layout.js";
import { t } from "./words.js";

/**
 * @typedef {object} Node
 * @property {"source" | "file" | "table" | "view" | "absent" | "target"} kind
 * @property {string} database
 * @property {string} name
 * @property {[string, string][]} writers pipelines and steps
 */

const HEIGHT = 42;
const GAP = 56;
const MARGIN = 20;
const LONGEST_NAME = 190;
/** What a node has beside its name: its icon and its button. */
const TRIMMINGS = 66;
const SIGHT = "M8 4a4 4 0 1 0 .01 0M8 1.5v4M8 10.5v4M1.5 8h4M10.5 8h4";

/** @param {Node} node */
export function fullName(node) {
  return node.database ? `${node.database}.${node.name}` : node.name;
}

/**
 * The link that focuses on it.
 * @param {Node} node
 */
export function focusLink({ kind, database, name }) {
  return link(["lineage", kind === "view" || kind === "absent" ? "table" : kind, database, name].filter(Boolean));
}

/**
 * @param {Node[]} nodes
 * @param {import("./layout.js").Edge[]} allEdges
 * @param {Node | undefined} focus
 */
export function drawing(nodes, allEdges, focus) {
  const edges = allEdges.filter(([from, to]) => from !== to);
  const { spots, paths, layers, height } = layout(nodes.length, edges, HEIGHT + 14, 12);
  const widths = Array.from({ length: layers }, () => 0);
  nodes.forEach((node, index) => {
    const text = Math.min(Math.max(textWidth(node.name, "600 13px"), textWidth(caption(node), "11px")), LONGEST_NAME);
    widths[spots[index].layer] = Math.max(widths[spots[index].layer], Math.ceil(text) + TRIMMINGS);
  });
  const left = (/** @type {number} */ layer) => widths.slice(0, layer).reduce((sum, width) => sum + width + GAP, 0);

  const lines = paths.map(({ spots: passed, isBackward }) => {
    // An edge that closes a cycle runs a little lower, so that it does not hide the one that it answers.
    const ys = passed.map((spot) => spot.y + (isBackward ? 10 : 0));
    const hops = passed.slice(1).map(({ layer }, at) => {
      const [x, middle] = [left(layer), left(layer) - GAP / 2];
      return `H${x - GAP}C${middle} ${ys[at]} ${middle} ${ys[at + 1]} ${x - 8} ${ys[at + 1]}H${x}`;
    });
    const d = `M${left(passed[1].layer) - GAP} ${ys[0]}${hops.join("")}`;
    return svg("path", { d, class: isBackward ? "edge backward" : "edge" });
  });
  const loops = allEdges.filter(([from, to]) => from === to).map(([node]) => {
    const { layer, y } = spots[node];
    return svg("path", { d: `M${left(layer) + 56} ${y - HEIGHT / 2}c0-15-22-15-22 0`, class: "edge loop" });
  });

  const boxes = nodes.map((node, index) => {
    const { layer, y } = spots[index];
    const feeders = allEdges.filter(([, to]) => to === index).map(([from]) => fullName(nodes[from]));
    const element = box(node, widths[layer], feeders);
    element.setAttribute("transform", `translate(${left(layer)} ${y - HEIGHT / 2})`);
    element.classList.toggle("focus", node === focus);
    for (const name of ["mouseenter", "mouseleave", "focusin", "focusout"]) {
      const isOn = name === "mouseenter" || name === "focusin";
      const light = () => lines.forEach((line, at) => line.classList.toggle("lit", isOn && edges[at].includes(index)));
      element.addEventListener(name, light);
    }
    return { element, layer, y };
  });
  // Tab goes down each layer in turn.
  boxes.sort((one, other) => one.layer - other.layer || one.y - other.y);

  const [wide, high] = [left(layers) - GAP + 2 * MARGIN, height + 2 * MARGIN];
  const tip = { id: "tip", refX: 7, refY: 3, markerWidth: 7, markerHeight: 6, markerUnits: "userSpaceOnUse" };
  const picture = svg(
    "svg",
    { viewBox: `${-MARGIN} ${-MARGIN} ${wide} ${high}`, role: "group", "aria-label": t("lineage") },
    svg("marker", { ...tip, orient: "auto-start-reverse" }, svg("path", { d: "M0 0l7 3-7 3z" })),
    lines,
    loops,
    boxes.map((it) => it.element),
  );
  // It shrinks to fit the page, as long as it stays easy to read.
  picture.style.width = `clamp(${wide * 0.8}px, 100%, ${wide}px)`;
  return picture;
}

/** @param {Node} node */
function caption(node) {
  return [node.database, node.kind !== "table" && t(node.kind)].filter(Boolean).join(" · ");
}

/**
 * @param {Node} node
 * @param {number} width
 * @param {string[]} feeders
 */
function box(node, width, feeders) {
  const isStored = node.kind === "table" || node.kind === "view";
  const href = isStored ? link(["tables", node.database, node.name]) : focusLink(node);
  const sight = { href: focusLink(node), class: "sight", "aria-label": t("focus", fullName(node)) };
  return svg(
    "g",
    { class: `node ${node.kind}` },
    svg(
      "a",
      { href, "aria-label": fullName(node) },
      svg("title", {}, fullName(node), feeders.length > 0 && `\n${t("fedBy", feeders.join(", "))}`),
      svg("rect", { width, height: HEIGHT, rx: 7 }),
      placed(ICONS[node.kind], 10),
      svg("text", { x: 34, y: 18, class: "name" }, shortened(node.name, "600 13px")),
      svg("text", { x: 34, y: 33, class: "caption" }, shortened(caption(node), "11px")),
    ),
    svg("a", sight, svg("rect", { x: width - 29, y: 9, width: 24, height: 24, rx: 5 }), placed(SIGHT, width - 25)),
  );
}

/**
 * @param {string} path
 * @param {number} x
 */
function placed(path, x) {
  const element = icon(path);
  Object.entries({ x, y: 13, width: 16, height: 16 }).forEach(([name, it]) => element.setAttribute(name, String(it)));
  return element;
}

/**
 * @param {string} text
 * @param {string} size
 */
function shortened(text, size) {
  if (textWidth(text, size) <= LONGEST_NAME) return text;
  const kept = [...text].slice(0, 60);
  while (textWidth(`${kept.join("")}…`, size) > LONGEST_NAME) kept.pop();
  return `${kept.join("")}…`;
}
