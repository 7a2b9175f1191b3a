// The tabs for a table's partitions and files.

import { get } from "../api.js";
import { h, icon } from "../dom.js";
import { count, moment, size } from "../format.js";
import { ICONS, empty, facts, filterBox, listing, loader, pager } from "../parts.js";
import { link } from "../route.js";
import { t } from "./words.js";

/** @typedef {{name: string, bytes: number, modified: number | null}} File */
/** @typedef {File & {label: string, files: number}} Partition */

/**
 * @param {import("./table.js").Table} table
 * @param {URLSearchParams} params
 */
export async function partitions(table, params) {
  if (params.get("partition")) return files(table, params);
  const [place, here] = [h("div", { class: "panel" }), ["tables", table.database, table.name]];
  const load = loader(place);
  const line = (/** @type {Partition} */ it) => {
    const anchor = h("a", { href: link(here, { tab: "partitions", partition: it.name }) }, it.label);
    return [anchor, count(it.files), size(it.bytes), moment(it.modified)];
  };
  /** @type {(filter: string, offset: number) => Promise<void>} */
  const show = (filter, offset) =>
    load(async () => {
      /** @type {import("../parts.js").Paged<Partition>} */
      const page = await get("/api/partitions", { database: table.database, table: table.name, filter, offset });
      if (place.isConnected) history.replaceState(null, "", link(here, { tab: "partitions", filter, offset }));
      if (!page.total) return [empty(t(filter ? "noMatch" : "noPartitions"))];
      return [
        listing(t("partitions"), [t("name"), [t("files"), "number"], ...measures()], page.items.map(line)),
        pager("partitions", page, (to) => show(filter, to)),
      ];
    });
  const filter = params.get("filter") ?? "";
  await show(filter, Number(params.get("offset")));
  return [filterBox(t("filterPartitions"), filter, (text) => show(text, 0)), place];
}

/**
 * @param {import("./table.js").Table} table
 * @param {URLSearchParams} params
 */
export async function files(table, params) {
  const [place, partition] = [h("div", { class: "panel" }), params.get("partition")];
  const load = loader(place);
  const back = link(["tables", table.database, table.name], { tab: "partitions" });
  const line = (/** @type {File} */ it) => [h("code", {}, it.name), size(it.bytes), moment(it.modified)];
  /** @type {(offset: number) => Promise<void>} */
  const show = (offset) =>
    load(async () => {
      /** @type {import("../parts.js").Paged<File> & {bytes: number, location: string}} */
      const page = await get("/api/files", { database: table.database, table: table.name, partition, offset });
      const address = link(["tables", table.database, table.name], { tab: params.get("tab"), partition, offset });
      if (place.isConnected) history.replaceState(null, "", address);
      return [
        partition && h("a", { class: "back", href: back }, icon(ICONS.left), t("allPartitions")),
        facts([
          [t("files"), count(page.total)],
          [t("size"), size(page.bytes)],
          [t("location"), partition && h("code", {}, page.location)],
        ]),
        page.total ? listing(t("files"), [t("name"), ...measures()], page.items.map(line)) : empty(t("noFiles")),
        pager("files", page, show),
      ];
    });
  await show(Number(params.get("offset")));
  return [place];
}

/** @returns {[string, "number"][]} */
function measures() {
  return [
    [t("size"), "number"],
    [t("modified"), "number"],
  ];
}
