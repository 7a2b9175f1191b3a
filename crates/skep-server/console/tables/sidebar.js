// The list of databases, with the tables of the open one, or with those of any that pass the filter.

import { get } from "../api.js";
import { h, icon } from "../dom.js";
import { ICONS, filterBox, loader, pager } from "../parts.js";
import { link } from "../route.js";
import { t } from "./words.js";

/** @typedef {{database: string, name: string, kind: string}} Name */

/** It outlasts a visit, so that choosing a table does not move the list. */
const kept = { filter: "", database: "", offset: 0, scrolled: 0 };

/**
 * @param {string[]} databases
 * @param {string} database
 * @param {string | undefined} table
 * @returns {[HTMLElement, Promise<void>]} the second is kept once the list is shown
 */
export function sidebar(databases, database, table) {
  if (kept.database !== database && !kept.filter) kept.offset = 0;
  kept.database = database;
  const list = h("div", { class: "names", onkeydown: rove });
  list.addEventListener("scroll", () => (kept.scrolled = list.scrollTop));
  const load = loader(list);

  /** @type {(kind: string, ...names: string[]) => HTMLElement} */
  const entry = (kind, ...names) => {
    const [href, name] = [link(["tables", ...names]), names[names.length - 1]];
    const current = names[0] === database && names[1] === table ? "page" : null;
    const about = { id: href, href, title: name, "aria-current": current, tabindex: -1 };
    return h("a", about, icon(ICONS[kind]), h("span", {}, name));
  };

  async function content() {
    const { filter, offset } = kept;
    /** @type {import("../parts.js").Paged<Name>} */
    const page = await get("/api/names", { database: filter ? null : database, filter, offset });
    const branch = (/** @type {string} */ name) => {
      const own = page.items.filter((it) => it.database === name);
      const leaves = own.map((it) => h("li", {}, entry(it.kind, name, it.name)));
      return (!filter || own.length > 0) && h("li", {}, entry("database", name), h("ul", {}, leaves));
    };
    return [
      filter && !page.total ? h("p", { class: "muted" }, t("noMatch")) : h("ul", {}, databases.map(branch)),
      pager("names", page, (to) => show({ offset: to, scrolled: 0 })),
    ];
  }

  /** @param {Partial<typeof kept>} change */
  async function show(change) {
    const { scrolled } = Object.assign(kept, change);
    await load(content);
    list.scrollTop = scrolled;
    const current = list.querySelector("[aria-current]");
    (current ?? list.querySelector("a"))?.setAttribute("tabindex", "0");
    if (change.offset === undefined) current?.scrollIntoView({ block: "nearest" });
  }

  /**
   * The list is one stop for Tab, and the arrow keys move inside it.
   * @param {KeyboardEvent} event
   */
  function rove(event) {
    const links = [...list.querySelectorAll("a")];
    const at = links.findIndex((anchor) => anchor === event.target);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
    if (at < 0 || to === undefined || !links[to]) return;
    event.preventDefault();
    links.forEach((anchor, index) => (anchor.tabIndex = index === to ? 0 : -1));
    links[to].focus();
  }

  const filter = filterBox(t("filter"), kept.filter, (text) => show({ filter: text, offset: 0, scrolled: 0 }));
  return [h("nav", { class: "sidebar", "aria-label": t("catalog") }, filter, list), show({})];
}
