// What the pages for tables, pipelines and lineage are made of.

import { errorBox } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { words } from "./words.js";

/** @typedef {import("./dom.js").Child} Child */
/**
 * @template T
 * @typedef {{total: number, offset: number, size: number, items: T[]}} Paged
 */

const t = words({
  en: { range: "{0}–{1} of {2}", previous: "Previous page", next: "Next page", loading: "Loading…" },
  zh: { range: "第 {0}–{1} 项，共 {2} 项", previous: "上一页", next: "下一页", loading: "正在加载…" },
});

const TABLE = "M2.5 3h11v10h-11zM2.5 6.3h11M6.2 6.3V13";
const DATABASE =
  "M3 4c0-1.1 2.2-2 5-2s5 .9 5 2-2.2 2-5 2-5-.9-5-2v8c0 1.1 2.2 2 5 2s5-.9 5-2V4M3 8c0 1.1 2.2 2 5 2s5-.9 5-2";

/** @type {Record<string, string>} */
export const ICONS = {
  database: DATABASE,
  table: TABLE,
  external: TABLE,
  absent: TABLE,
  view: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8M8 6.2a1.8 1.8 0 1 0 .01 0",
  source: DATABASE,
  target: "M9 3H3v10h6M6.5 8H14M11.5 5.5 14 8l-2.5 2.5",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
};

/**
 * A table of text. A heading that is given as a pair with "number" has its column set to the right.
 * @param {string} label
 * @param {(string | [string, "number"])[]} headings
 * @param {Child[][]} rows
 */
export function listing(label, headings, rows) {
  const columns = headings.map((heading) => (typeof heading === "string" ? [heading] : heading));
  const line = (/** @type {Child[]} */ row) =>
    h("tr", {}, row.map((cell, index) => h("td", { class: columns[index][1] }, cell)));
  const head = h("thead", {}, h("tr", {}, columns.map(([name, kind]) => h("th", { scope: "col", class: kind }, name))));
  return h("div", { class: "card listing" }, h("table", { "aria-label": label }, head, h("tbody", {}, rows.map(line))));
}

/**
 * Nothing, if there is only one page.
 * @param {string} id
 * @param {Paged<unknown>} page
 * @param {(offset: number) => unknown} go
 */
export function pager(id, { total, offset, size, items }, go) {
  /** @type {(name: "previous" | "next", side: string, to: number) => HTMLElement} */
  const button = (name, side, to) => {
    const isOff = to <= -size || to >= total;
    // With `disabled`, the keyboard would lose its place on the last page.
    const state = { "aria-disabled": isOff, onclick: () => isOff || go(Math.max(to, 0)) };
    return h("button", { id: `${id}-${name}`, class: "button", "aria-label": t(name), ...state }, icon(ICONS[side]));
  };
  const range = h("span", { class: "muted" }, t("range", offset + 1, offset + items.length, total));
  const buttons = [button("previous", "left", offset - size), button("next", "right", offset + size)];
  return total > size && h("div", { class: "pager" }, range, buttons);
}

/**
 * Gives a function that loads an element's content. Only the latest load is shown, and the focus stays where it was.
 * @param {HTMLElement} place
 * @returns {(load: () => Promise<Child[]>) => Promise<void>}
 */
export function loader(place) {
  let latest = 0;
  place.append(h("p", { class: "loading muted", role: "status" }, t("loading")));
  return async (load) => {
    const turn = ++latest;
    const content = await load().catch((error) => [errorBox(error)]);
    if (turn !== latest) return;
    const focused = place.contains(document.activeElement) && document.activeElement?.id;
    fill(place, ...content);
    if (focused) document.getElementById(focused)?.focus();
  };
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(text: string) => unknown} changed is called when the typing pauses
 */
export function filterBox(label, value, changed) {
  let timer = 0;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => box.isConnected && changed(box.value.trim()), 120);
  };
  const box = h("input", { type: "search", placeholder: label, "aria-label": label, value, oninput });
  return box;
}

/**
 * @param {string} title
 * @param {Child} advice
 */
export function empty(title, advice = null) {
  return h("div", { class: "empty card" }, h("h2", {}, title), advice && h("p", { class: "muted" }, advice));
}

/**
 * Pairs of a name and a value, without those that have no value.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h("dl", { class: "facts" }, given.map(([name, it]) => h("div", {}, h("dt", {}, name), h("dd", {}, it))));
}
