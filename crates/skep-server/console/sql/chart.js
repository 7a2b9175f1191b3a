// The choice of a chart's kind and axes, above the chart.

import { fill, h } from "../dom.js";
import { figure } from "./figure.js";
import { MOST_SERIES, distinct, isNumeric, seriesOf, settle } from "./series.js";
import { t } from "./words.js";

/** @typedef {import("./series.js").Choice} Choice */

/**
 * @param {import("./step.js").Step} step
 * @param {Partial<Choice>} wish
 * @param {(choice: Choice) => void} chosen Is told what is drawn, at first and after each change.
 */
export function chart(step, wish, chosen) {
  const columns = distinct(step.columns);
  if (!columns.some(isNumeric)) return h("p", { class: "sql-empty" }, t("noNumbers"));
  const element = h("div", { class: "sql-chart card" });

  /** @param {Partial<Choice>} wanted */
  function draw(wanted) {
    const choice = settle(wanted, columns);
    const change = (/** @type {Partial<Choice>} */ part) => {
      const focused = document.activeElement?.id ?? "";
      draw({ ...choice, ...part });
      document.getElementById(focused)?.focus();
    };
    const names = columns.map(({ name }) => name);
    const kinds = /** @type {const} */ (["bar", "line"]).map((kind) =>
      h(
        "button",
        { id: `sql-${kind}`, "aria-pressed": kind === choice.kind, onclick: () => change({ kind }) },
        t(kind),
      ),
    );
    const values = columns.filter(isNumeric).map(({ name }, index) => {
      const checked = choice.y.includes(name);
      const disabled = !checked && choice.y.length === MOST_SERIES;
      const toggled = checked ? choice.y.filter((it) => it !== name) : [...choice.y, name];
      const onchange = () => change(toggled.length > 0 ? { y: toggled } : {});
      return h("label", {}, h("input", { id: `sql-y-${index}`, type: "checkbox", checked, disabled, onchange }), name);
    });
    const controls = h(
      "div",
      { class: "sql-controls" },
      h("div", { class: "sql-switch", role: "group", "aria-label": t("kind") }, kinds),
      menu("x", names, choice.x, (x) => change({ x })),
      menu("by", ["", ...names.filter((name) => name !== choice.x)], choice.by, (by) => change({ by })),
      h(
        "div",
        { class: "sql-values", role: "group", "aria-label": t("y") },
        h("span", { class: "muted" }, t("y")),
        values,
      ),
    );
    const series = seriesOf(choice, columns, step.rows);
    if (step.isPartial) series.notes.unshift(t("partialChart", step.rows.length));
    fill(element, controls, figure(series, choice));
    chosen(choice);
  }

  draw(wish);
  return element;
}

/**
 * @param {"x" | "by"} role
 * @param {string[]} names
 * @param {string} current
 * @param {(name: string) => void} pick
 */
function menu(role, names, current, pick) {
  const options = names.map((name) => h("option", { value: name, selected: name === current }, name || t("none")));
  const select = h("select", { id: `sql-${role}` }, options);
  select.addEventListener("change", () => pick(select.value));
  return h("div", { class: "sql-menu" }, h("label", { class: "muted", for: select.id }, t(role)), select);
}
