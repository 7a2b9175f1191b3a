// An error with its place, its causes and its ways out.

import { h } from "../dom.js";
import { lineAndColumn } from "./spans.js";
import { t } from "./words.js";

/**
 * @param {import("./calls.js").Problem} problem
 * @param {string} text What its span is in.
 * @param {(span: import("./spans.js").Span) => void} goTo
 */
export function explain({ message, causes, hints, span }, text, goTo) {
  const place = span && lineAndColumn(text, span.start);
  const button =
    place && h("button", { class: "sql-place", onclick: () => goTo(span) }, t("place", place.line, place.column));
  return [
    h("p", {}, button, message),
    ...causes.map((cause) => h("p", { class: "hint" }, h("b", {}, t("cause")), cause)),
    ...hints.map((hint) => h("p", { class: "hint" }, h("b", {}, t("hint")), hint)),
  ];
}
