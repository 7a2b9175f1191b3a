// #/lineage, or #/lineage/KIND/DATABASE/TABLE for one table's upstream and downstream.

import { errorBox, get } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, facts } from "../parts.js";
import { link } from "../route.js";
import { drawing, focusLink, fullName } from "./drawing.js";
import { kin } from "./layout.js";
import { t } from "./words.js";

/** @typedef {import("./drawing.js").Node} Node */
/** @typedef {import("./layout.js").Edge} Edge */

const MOST_NODES = 500;

/**
 * @param {HTMLElement} root
 * @param {import("../route.js").Route} route
 */
export async function render(root, route) {
  /** @type {{nodes: Node[], edges: Edge[], unread: [string, string][]}} */
  const { nodes, edges, unread } = await get("/api/lineage");
  const isFocused = route.parts.length > 0;
  const focus = nodes.find((node) => focusLink(node) === link(["lineage", ...route.parts]));
  const title = h(
    "div",
    { class: "title" },
    h("h1", {}, isFocused ? route.parts.slice(1).join(".") : t("lineage")),
    h("span", { class: "gap" }),
    nodes.length > 0 && finder(nodes),
    isFocused && h("a", { class: "button", href: link(["lineage"]) }, t("all")),
  );
  const writers = focus?.writers.map(([pipeline, step]) =>
    h("a", { href: link(["pipelines", pipeline], { step }) }, `${pipeline} › ${step}`),
  );
  const about = writers?.length ? facts([[t("writtenBy"), writers]]) : null;
  const body = isFocused && !focus ? empty(t("unknown")) : canvas(nodes, edges, focus);
  const gaps = unread.map(([name, cause]) => errorBox(t("unread", name, cause)));
  fill(root, h("section", { class: "content" }, title, gaps, about, body));
  root.querySelector(".node.focus")?.scrollIntoView({ block: "center", inline: "center" });
}

/**
 * @param {Node[]} nodes
 * @param {Edge[]} edges
 * @param {Node | undefined} focus
 */
function canvas(nodes, edges, focus) {
  const shown = [...(focus ? kin(nodes.indexOf(focus), edges) : nodes.keys())].sort((left, right) => left - right);
  if (!shown.length) return empty(t("none"), t("howToGet"));
  if (shown.length > MOST_NODES) return empty(t("tooMany", shown.length, MOST_NODES), t("choose"));
  const places = edges.map(([from, to]) => /** @type {Edge} */ ([shown.indexOf(from), shown.indexOf(to)]));
  const kept = places.filter((edge) => !edge.includes(-1));
  return h("div", { class: "card lineage" }, drawing(shown.map((index) => nodes[index]), kept, focus));
}

/** @param {Node[]} nodes */
function finder(nodes) {
  const label = (/** @type {Node} */ node) => fullName(node) + (node.kind === "table" ? "" : ` (${t(node.kind)})`);
  const onchange = () => {
    const text = box.value.trim().toLowerCase();
    const holding = nodes.filter((node) => label(node).toLowerCase().includes(text));
    const found = holding.find((node) => label(node).toLowerCase() === text) ?? holding[0];
    if (text && found) location.hash = focusLink(found);
  };
  const box = h("input", { id: "find", list: "nodes", placeholder: t("find"), "aria-label": t("find"), onchange });
  return [box, h("datalist", { id: "nodes" }, nodes.map((node) => h("option", { value: label(node) })))];
}
