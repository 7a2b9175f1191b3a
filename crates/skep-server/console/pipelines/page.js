// #/pipelines/NAME?end=DAY&day=DAY&step=STEP

import { errorBox, get } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { ICONS, empty, facts, loader } from "../parts.js";
import { link } from "../route.js";
import { board } from "./board.js";
import { legend, mark } from "./states.js";
import { t } from "./words.js";

/** @typedef {{name: string, day: string | null, state: import("./states.js").State | null}} Pipeline */

/**
 * @param {HTMLElement} root
 * @param {import("../route.js").Route} route
 */
export async function render(root, route) {
  /** @type {Pipeline[]} */
  const pipelines = await get("/api/pipelines");
  const name = route.parts[0] ?? pipelines[0]?.name;
  const content = h("section", { class: "content" });
  if (name === undefined) {
    fill(root, fill(content, empty(t("none"), t("howToRun"))));
    return;
  }
  const entry = (/** @type {Pipeline} */ it) => {
    const href = link(["pipelines", it.name]);
    const about = { id: href, href, title: it.name, "aria-current": it.name === name ? "page" : null };
    return h("li", {}, h("a", about, mark(it.state ?? "waiting"), h("span", {}, it.name), h("small", {}, it.day)));
  };
  const list = h("div", { class: "names" }, h("ul", {}, pipelines.map(entry)));
  const side = h("nav", { class: "sidebar", "aria-label": t("pipelines") }, list);
  fill(root, h("div", { class: "split" }, side, content));
  await loader(content)(() => pipelineContent(name, route.params));
}

/**
 * @param {string} name
 * @param {URLSearchParams} params
 */
async function pipelineContent(name, params) {
  const end = params.get("end");
  /** @type {{days: import("./board.js").Day[], earlier: string | null}} */
  const { days, earlier } = await get("/api/days", { pipeline: name, end });
  const detail = h("div", { class: "card attempt", "aria-live": "polite" });
  /** @type {import("./board.js").Chosen} */
  const chosen = (day, stepName, step) => {
    if (detail.isConnected) history.replaceState(null, "", link(["pipelines", name], { end, day, step: stepName }));
    fill(detail, h("h2", {}, step && mark(step.state), stepName, h("span", { class: "muted" }, day)), attempt(step));
  };
  /** @type {(to: string | null) => string} */
  const upTo = (to) => link(["pipelines", name], { end: to });
  const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));
  const title = h(
    "div",
    { class: "title" },
    h("h1", {}, name),
    h("span", { class: "gap" }),
    earlier && h("a", { id: "earlier", class: "button", href: upTo(earlier) }, icon(ICONS.left), t("earlier")),
    end && h("a", { class: "button", href: upTo(null) }, t("latest"), icon(ICONS.right)),
    h("button", { id: "refresh", onclick: refresh }, t("refresh")),
  );
  if (!days.length) return [title, empty(t("noDays"))];
  return [title, legend(), board(days, params.get("day"), params.get("step"), chosen), detail];
}

/** @param {import("./board.js").Step | undefined} step */
function attempt(step) {
  if (!step) return [];
  return [
    facts([
      [t("state"), t(step.state)],
      [t("rows"), step.started && count(step.rows)],
      [t("started"), moment(step.started)],
      [t("took"), step.milliseconds !== null && duration(step.milliseconds)],
    ]),
    step.error && errorBox(step.error),
    ...step.remarks.map((remark) => h("p", { class: "muted" }, remark)),
  ];
}
