// The frame around the pages, and the choice of page. A page is a module that exports `render(root, route)`.

import { errorBox, get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { loginForm } from "./login.js";
import { currentRoute, link } from "./route.js";
import { switches } from "./switches.js";
import { language, words } from "./words.js";

const t = words({
  en: {
    tables: "Tables",
    sql: "SQL",
    pipelines: "Pipelines",
    lineage: "Lineage",
    pages: "Pages",
    skip: "Skip to the content",
    logout: "Log out",
    readOnly: "Read-only",
    nowhere: "There is no page at this address.",
  },
  zh: {
    tables: "数据表",
    sql: "SQL",
    pipelines: "流水线",
    lineage: "血缘",
    pages: "页面",
    skip: "跳到正文",
    logout: "退出登录",
    readOnly: "只读",
    nowhere: "此地址没有页面。",
  },
});

/** @typedef {{render(root: HTMLElement, route: import("./route.js").Route): unknown}} Page */
/** @type {[Parameters<typeof t>[0], () => Promise<Page>][]} */
const PAGES = [
  ["tables", () => import("./tables/page.js")],
  ["sql", () => import("./sql/page.js")],
  ["pipelines", () => import("./pipelines/page.js")],
  ["lineage", () => import("./lineage/page.js")],
];

let login = { loggedIn: false, allowsWrites: false };
let visit = new AbortController();

async function start() {
  try {
    login = await get("/login");
    draw();
  } catch (error) {
    fill(document.body, errorBox(error));
  }
}

function draw() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  const brand = h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "skep");
  const gap = h("span", { class: "gap" });
  if (!login.loggedIn) {
    visit.abort();
    document.title = "skep";
    const form = loginForm(start);
    fill(document.body, h("header", {}, brand, gap, switches(draw)), h("main", { class: "centred" }, form));
    form.querySelector("input")?.focus();
    return;
  }
  const header = h(
    "header",
    {},
    h("button", { class: "skip", onclick: () => document.querySelector("main")?.focus() }, t("skip")),
    brand,
    h("nav", { "aria-label": t("pages") }, PAGES.map(([name]) => h("a", { href: link([name]) }, t(name)))),
    gap,
    !login.allowsWrites && h("span", { class: "badge" }, t("readOnly")),
    switches(draw),
    h("button", { class: "quiet", onclick: () => post("/logout").then(start, start) }, t("logout")),
  );
  fill(document.body, header, h("main"));
  showPage();
}

async function showPage() {
  if (!login.loggedIn) return;
  visit.abort();
  visit = new AbortController();
  const route = currentRoute(visit.signal);
  const page = PAGES.find(([name]) => name === (route.page || "tables"));
  document.querySelectorAll("header nav a").forEach((anchor, index) => {
    anchor.setAttribute("aria-current", PAGES[index] === page ? "page" : "false");
  });
  document.title = [route.parts.join("."), page && t(page[0]), "skep"].filter(Boolean).join(" · ");
  // Each visit has its own root, so a slow page that was left draws where nobody sees it.
  const root = h("main", { tabindex: -1, "data-page": page?.[0] });
  const old = document.querySelector("main");
  const focused = old?.contains(document.activeElement) ? document.activeElement : null;
  old?.replaceWith(root);
  if (focused) root.focus();
  try {
    if (!page) throw new Error(t("nowhere"));
    const module = await page[1]();
    if (!route.signal.aborted) await module.render(root, route);
  } catch (error) {
    fill(root, errorBox(error));
  }
  // The keyboard keeps its place if the new page has the same control.
  if (focused?.id && document.activeElement === root) document.getElementById(focused.id)?.focus();
}

addEventListener("hashchange", showPage);
addEventListener("loggedout", () => {
  if (!login.loggedIn) return;
  login.loggedIn = false;
  draw();
});
start();
