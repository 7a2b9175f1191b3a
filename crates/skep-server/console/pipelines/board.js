// The grid of steps and days.

import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { mark } from "./states.js";
import { t } from "./words.js";

/**
 * @typedef {object} Step
 * @property {string} name
 * @property {import("./states.js").State} state
 * @property {number} rows
 * @property {number | null} started
 * @property {number | null} milliseconds
 * @property {string | null} error
 * @property {string[]} remarks
 */
/** @typedef {{day: string, steps: Step[]}} Day */
/** @typedef {(day: string, name: string, step: Step | undefined) => void} Chosen */

/**
 * Starts on the cell that is named, or else on the newest failure, or else on the newest day.
 * @param {Day[]} days oldest first
 * @param {string | null} firstDay
 * @param {string | null} firstStep
 * @param {Chosen} chosen
 */
export function board(days, firstDay, firstStep, chosen) {
  const names = [...new Set(days.toReversed().flatMap((day) => day.steps.map((step) => step.name)))];
  const byDay = days.map((day) => new Map(day.steps.map((step) => [step.name, step])));
  const failure = (/** @type {Day} */ day) => day.steps.find((step) => step.state === "failed");
  let column = days.findIndex((day) => day.day === firstDay);
  if (column < 0) column = days.findLastIndex(failure);
  if (column < 0) column = days.length - 1;
  let row = Math.max(names.indexOf(firstStep ?? failure(days[column])?.name ?? ""), 0);

  const cells = names.map((name, down) =>
    byDay.map((steps, across) => {
      const step = steps.get(name);
      return h("td", { tabindex: -1, onfocus: () => choose(down, across) }, step && mark(step.state));
    }),
  );
  const [rowCounts, times] = [0, 1].map(() => names.map(() => h("td", { class: "number" })));
  const heads = days.map(({ day }, index) => {
    const month = day.slice(0, 7) !== days[index - 1]?.day.slice(0, 7) && day.slice(0, 7);
    return h("th", { scope: "col", "aria-label": day, title: day }, h("small", {}, month), day.slice(8));
  });

  /**
   * The figures at the right are those of the chosen day.
   * @param {number} down
   * @param {number} across
   */
  function choose(down, across) {
    cells[row][column].tabIndex = -1;
    cells[row][column].removeAttribute("aria-selected");
    [row, column] = [down, across];
    cells[row][column].tabIndex = 0;
    cells[row][column].setAttribute("aria-selected", "true");
    heads.forEach((head, index) => head.classList.toggle("chosen", index === column));
    names.forEach((name, index) => {
      const step = byDay[column].get(name);
      rowCounts[index].textContent = step?.rows ? count(step.rows) : "";
      times[index].textContent = typeof step?.milliseconds === "number" ? duration(step.milliseconds) : "";
    });
    chosen(days[column].day, names[row], byDay[column].get(names[row]));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const to = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      Home: [row, 0],
      End: [row, days.length - 1],
    }[event.key];
    if (!to || event.altKey) return;
    event.preventDefault();
    cells[to[0]]?.[to[1]]?.focus();
  }

  choose(row, column);
  requestAnimationFrame(() => cells[row][column].scrollIntoView({ block: "center", inline: "nearest" }));
  const figures = [t("rows"), t("took")].map((name) => h("th", { scope: "col", class: "number" }, name));
  const line = (/** @type {string} */ name, /** @type {number} */ index) =>
    h("tr", {}, h("th", { scope: "row", title: name }, name), cells[index], rowCounts[index], times[index]);
  const table = h(
    "table",
    { role: "grid", "aria-label": t("runs"), onkeydown },
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, t("step")), heads, figures)),
    h("tbody", {}, names.map(line)),
  );
  return h("div", { class: "card board" }, table);
}
