// What the last run gave: its statements, and one of them as a grid, a chart or an error.

import { fill, h } from "../dom.js";
import { grid } from "../grid.js";
import { chart } from "./chart.js";
import { downloadButtons } from "./download.js";
import { explain } from "./problem.js";
import { shorten } from "./scale.js";
import { t } from "./words.js";

/** @typedef {import("./step.js").Step} Step */
/** @typedef {{isChart: boolean, choice: Partial<import("./series.js").Choice>}} View */

const CLOCK_MS = 100;

export class Results {
  element = h("section", { class: "sql-results", "aria-label": t("results") });
  #outcome = h("span", { class: "sql-outcome", role: "status" });
  /** Kept apart from the outcome, which a screen reader speaks at every change. */
  #clock = h("span", { class: "sql-clock muted" });
  #ticker = 0;
  #runner;
  #view;
  #host;

  /**
   * @param {import("./runner.js").Runner} runner
   * @param {View} view It is changed in place.
   * @param {{goTo(span: import("./spans.js").Span): void, viewChanged(): void}} host
   */
  constructor(runner, view, host) {
    this.#runner = runner;
    this.#view = view;
    this.#host = host;
  }

  /** @param {Step} [step] The last, unless another is named. */
  draw(step = this.#runner.steps.at(-1)) {
    const { steps, problem, isRunning, script } = this.#runner;
    const focused = this.element.contains(document.activeElement) ? document.activeElement?.id : undefined;
    clearTimeout(this.#ticker);
    if (step) fill(this.element, this.#runner.count > 1 && this.#list(steps, step), this.#report(step));
    else if (problem) fill(this.element, this.#error(problem));
    else fill(this.element, !isRunning && h("p", { class: "sql-empty" }, t(script ? "noStatement" : "invitation")));
    if (focused) (document.getElementById(focused) ?? document.getElementById("sql-table"))?.focus();
  }

  /**
   * @param {Step[]} steps
   * @param {Step} shown
   */
  #list(steps, shown) {
    const buttons = steps.map((step, index) =>
      h(
        "button",
        {
          id: `sql-step-${index}`,
          "aria-pressed": step === shown,
          title: t(step.state),
          onclick: () => this.draw(step),
        },
        h("i", { class: `sql-state sql-${step.state}` }, index + 1),
        shorten(step.text.slice(0, 200).replace(/\s+/g, " "), 190),
      ),
    );
    const left = this.#runner.count - steps.length;
    const rest = left > 0 && h("span", { class: "muted" }, t(this.#runner.isRunning ? "waiting" : "notRun", left));
    requestAnimationFrame(() => buttons[steps.indexOf(shown)]?.scrollIntoView({ block: "nearest" }));
    return h("div", { class: "sql-steps", role: "group", "aria-label": t("statements") }, buttons, rest);
  }

  /** @param {Step} step */
  #report(step) {
    const hasRows = step.columns.length > 0 && (step.state === "finished" || step.rows.length > 0);
    const errors = h("div", { class: "sql-errors" }, step.problem && this.#error(step.problem));
    fill(this.#outcome, step.state === "running" && h("i", { class: "sql-spinner" }), outcome(step));
    this.#tick(step);
    const bar = h("div", { class: "sql-bar" }, hasRows && this.#views(step), this.#outcome, this.#clock);
    if (!hasRows) return [bar, errors, ...step.remarks.map((remark) => h("p", { class: "muted" }, remark))];

    const more = h("button", { id: "sql-more" }, t("more"));
    more.addEventListener("click", () => this.#readMore(step, more));
    const rest = step.canReadMore ? more : step.isPartial && h("span", { class: "muted" }, t("downloadForAll"));
    bar.append(rest || "", h("span", { class: "gap" }), ...downloadButtons(step, errors));
    if (!this.#view.isChart) return [bar, errors, grid(step.columns, step.rows)];
    const chosen = (/** @type {View["choice"]} */ choice) => {
      this.#view.choice = choice;
      this.#host.viewChanged();
    };
    return [bar, errors, chart(step, this.#view.choice, chosen)];
  }

  /** @param {Step} step */
  #views(step) {
    const buttons = /** @type {const} */ (["table", "chart"]).map((name) => {
      const onclick = () => {
        this.#view.isChart = name === "chart";
        this.draw(step);
        this.#host.viewChanged();
      };
      return h(
        "button",
        { id: `sql-${name}`, "aria-pressed": this.#view.isChart === (name === "chart"), onclick },
        t(`${name}View`),
      );
    });
    return h("div", { class: "sql-switch", role: "group", "aria-label": t("view") }, buttons);
  }

  /**
   * @param {Step} step
   * @param {HTMLElement} button
   */
  async #readMore(step, button) {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await step.readMore();
    if (!button.isConnected) return;
    const scroller = () => this.element.querySelector("[role=grid]");
    const [left, top] = [scroller()?.scrollLeft, scroller()?.scrollTop];
    this.draw(step);
    scroller()?.scrollTo({ left, top });
  }

  /** @param {Step} step */
  #tick(step) {
    const isRunning = step.state === "running";
    const time = t("seconds", step.seconds.toFixed(isRunning ? 1 : 2));
    fill(this.#clock, time, isRunning && step.rowsSoFar > 0 && ` · ${t("rowsSoFar", step.rowsSoFar)}`);
    if (isRunning) this.#ticker = setTimeout(() => this.#tick(step), CLOCK_MS);
  }

  /** @param {import("./calls.js").Problem} problem */
  #error(problem) {
    return h("div", { class: "error", role: "alert" }, explain(problem, this.#runner.script, this.#host.goTo));
  }
}

/** @param {Step} step */
function outcome({ state, columns, rows, rowsWritten, isPartial }) {
  if (state !== "finished") return t(state);
  if (rowsWritten !== null) return t(rowsWritten === 1 ? "wroteOne" : "wrote", rowsWritten);
  if (columns.length === 0) return t("finished");
  return t(isPartial ? "firstRows" : rows.length === 1 ? "oneRow" : "rows", rows.length);
}
