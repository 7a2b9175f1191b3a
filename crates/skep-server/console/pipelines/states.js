// Each state has a shape of its own, as well as a colour.

import { h, icon } from "../dom.js";
import { t } from "./words.js";

const SHAPES = {
  done: "M3.5 8.5l3 3 6-7",
  failed: "M4 4l8 8M12 4l-8 8",
  running: "M5 3.5v9L12.5 8z",
  interrupted: "M6 4v8M10 4v8",
  waiting: "M8 5.5a2.5 2.5 0 1 0 .01 0",
  to_redo: "M12.5 8a4.5 4.5 0 1 1-1.6-3.4M11.5 2v3h-3",
  missing: "M8 3.5V9M8 12v.3",
  left_out: "M4 8h8",
};

/** @typedef {keyof SHAPES} State */

/** @param {State} state */
export function mark(state) {
  return h("span", { class: `state ${state}`, role: "img", "aria-label": t(state) }, icon(SHAPES[state]));
}

export function legend() {
  const states = /** @type {State[]} */ (Object.keys(SHAPES));
  return h("ul", { class: "key", "aria-hidden": true }, states.map((state) => h("li", {}, mark(state), t(state))));
}
