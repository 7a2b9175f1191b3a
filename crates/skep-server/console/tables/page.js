// #/tables/DATABASE/TABLE

import { get } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { moment } from "../format.js";
import { ICONS, empty, listing, loader, pager } from "../parts.js";
import { link } from "../route.js";
import { sidebar } from "./sidebar.js";
import { tableContent } from "./table.js";
import { t } from "./words.js";

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {"table" | "external" | "view"} kind
 * @property {string | null} comment
 * @property {string} [format]
 * @property {number} columns
 * @property {number} created in seconds
 * @property {string} [error] comes with the name alone
 */

/**
 * @param {HTMLElement} root
 * @param {import("../route.js").Route} route
 */
export async function render(root, route) {
  /** @type {string[]} */
  const databases = await get("/api/databases");
  const [database = await firstWithTables(), table] = route.parts.map((part) => part.toLowerCase());
  const content = h("section", { class: "content" });
  const [side, sideIsShown] = sidebar(databases, database, table);
  fill(root, h("div", { class: "split" }, side, content));
  const load = () => (table ? tableContent(database, table, route.params) : databaseContent(database, route.params));
  await Promise.all([sideIsShown, loader(content)(load)]);
}

/** @returns {Promise<string>} */
async function firstWithTables() {
  return (await get("/api/names")).items[0]?.database ?? "default";
}

/**
 * @param {string} database
 * @param {URLSearchParams} params
 */
async function databaseContent(database, params) {
  /** @type {{comment: string | null, tables: import("../parts.js").Paged<Summary>}} */
  const { comment, tables } = await get("/api/database", { database, offset: params.get("offset") });
  const line = (/** @type {Summary} */ table) => {
    const name = h("a", { href: link(["tables", database, table.name]) }, table.name);
    if (table.error) return [name, table.error, "", "", "", ""];
    const created = h("span", { class: "muted whole" }, moment(table.created * 1000));
    return [name, table.comment, t(table.kind), table.format, table.columns, created];
  };
  /** @type {Parameters<typeof listing>[1]} */
  const headings = [t("name"), t("comment"), t("kind"), t("format"), [t("columns"), "number"], t("created")];
  return [
    h("div", { class: "title" }, icon(ICONS.database), h("h1", {}, database)),
    comment && h("p", {}, comment),
    tables.total ? listing(t("tables"), headings, tables.items.map(line)) : empty(t("noTables"), t("howToFill")),
    pager("tables", tables, (offset) => (location.hash = link(["tables", database], { offset }))),
  ];
}
