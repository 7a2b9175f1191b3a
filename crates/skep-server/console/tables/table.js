// One table or view, and its tabs.

import { get } from "../api.js";
import { h, icon } from "../dom.js";
import { moment } from "../format.js";
import { grid } from "../grid.js";
import { ICONS, empty, facts, listing, loader } from "../parts.js";
import { link } from "../route.js";
import { files, partitions } from "./files.js";
import { t } from "./words.js";

/** @typedef {{name: string, type: string, comment: string | null}} Column */
/**
 * @typedef {object} Table
 * @property {string} database
 * @property {string} name
 * @property {"table" | "external" | "view"} kind
 * @property {string | null} comment
 * @property {number} created in seconds
 * @property {Column[]} columns
 * @property {Column[]} partitionKeys
 * @property {[string, string][]} properties
 * @property {string} [format]
 * @property {string} [location]
 * @property {string} [query] a view's
 */

const TABS = { columns, preview, partitions, files, definition, properties };

/**
 * @param {string} database
 * @param {string} name
 * @param {URLSearchParams} params
 */
export async function tableContent(database, name, params) {
  /** @type {Table} */
  const table = await get("/api/table", { database, table: name });
  const storage = table.partitionKeys.length ? "partitions" : "files";
  /** @type {(keyof TABS)[]} */
  const tabs = ["columns", "preview", table.kind === "view" ? "definition" : storage, "properties"];
  const open = tabs.find((tab) => tab === params.get("tab")) ?? "columns";
  const tabLink = (/** @type {keyof TABS} */ tab) => {
    const href = link(["tables", database, name], { tab });
    return h("a", { id: `tab-${tab}`, href, "aria-current": tab === open ? "page" : null }, t(tab));
  };
  const panel = h("div", { class: "panel" });
  loader(panel)(async () => TABS[open](table, params));
  const q = `SELECT *\nFROM ${quoted(database)}.${quoted(name)}\nLIMIT 100`;
  return [
    h(
      "div",
      { class: "title" },
      icon(ICONS[table.kind]),
      h("h1", {}, h("a", { href: link(["tables", database]) }, `${database}.`), name),
      h("span", { class: "badge" }, t(table.kind)),
      h("span", { class: "gap" }),
      h("a", { class: "button", href: link(["lineage", "table", database, name]) }, t("lineage")),
      h("a", { class: "button primary", href: link(["sql"], { q, db: database }) }, t("query")),
    ),
    table.comment && h("p", {}, table.comment),
    facts([
      [t("format"), table.format],
      [t("partitionedBy"), table.partitionKeys.map((key) => key.name).join(", ")],
      [t("created"), moment(table.created * 1000)],
      [t("location"), table.location && h("code", {}, table.location)],
    ]),
    h("nav", { class: "sections", "aria-label": t("sections") }, tabs.map(tabLink)),
    panel,
  ];
}

/** @param {string} name */
function quoted(name) {
  return `\`${name.replaceAll("`", "``")}\``;
}

/** @param {Table} table */
function columns(table) {
  const rows = [...table.columns, ...table.partitionKeys].map((column, index) => [
    [h("b", {}, column.name), index >= table.columns.length && h("span", { class: "badge" }, t("partitionKey"))],
    h("code", {}, column.type),
    column.comment,
  ]);
  return [listing(t("columns"), [t("name"), t("type"), t("comment")], rows)];
}

/** @param {Table} table */
async function preview(table) {
  const answer = await get("/api/preview", { database: table.database, table: table.name });
  return [...(answer.isCut ? [h("p", {}, t("previewCut"))] : []), grid(answer.columns, answer.rows)];
}

/** @param {Table} table */
function definition(table) {
  return [h("pre", { class: "card" }, table.query)];
}

/** @param {Table} table */
function properties(table) {
  // Delimiters are mostly characters that do not print.
  const escape = (/** @type {string} */ it) => `\\${it.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const rows = table.properties.map(([key, value]) => [key, h("code", {}, value.replace(/\p{Cc}/gu, escape))]);
  return [rows.length ? listing(t("properties"), [t("name"), t("value")], rows) : empty(t("noProperties"))];
}
