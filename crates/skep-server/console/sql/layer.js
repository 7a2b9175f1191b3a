// The coloured copy of the text, with its line numbers. It must wrap exactly as the textarea does.

import { h } from "../dom.js";

/** @typedef {import("./spans.js").Span} Span */
/** @typedef {Span & {kind: string}} Token */
/** @typedef {[text: string, classes: string][]} Runs */

export class Layer {
  element = h("div", { class: "sql-layer", "aria-hidden": "true" });
  /** @type {string[]} What each line now shows. */
  #shown = [];

  /**
   * Replaces only the lines that have changed, so typing in a long script stays quick.
   * @param {string} text
   * @param {Token[]} tokens
   * @param {Span[]} marks
   */
  draw(text, tokens, marks) {
    const lines = linesOf(text, tokens, marks);
    const [before, after] = [this.#shown, lines.map((runs) => JSON.stringify(runs))];
    const shorter = Math.min(before.length, after.length);
    let head = 0;
    while (head < shorter && before[head] === after[head]) head += 1;
    let tail = 0;
    while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;

    const rows = [...this.element.children];
    for (const row of rows.slice(head, rows.length - tail)) row.remove();
    const fresh = document.createDocumentFragment();
    for (const runs of lines.slice(head, lines.length - tail)) {
      const row = h("div", { class: "sql-line" });
      for (const [words, classes] of runs) row.append(classes ? h("span", { class: classes }, words) : words);
      fresh.append(row);
    }
    this.element.insertBefore(fresh, rows[rows.length - tail] ?? null);
    this.#shown = after;
  }

  /**
   * Where on the screen the character at an offset starts.
   * @param {string} text
   * @param {number} offset
   */
  locate(text, offset) {
    const lines = text.slice(0, offset).split("\n");
    const row = this.element.children[lines.length - 1] ?? this.element;
    let left = lines.at(-1)?.length ?? 0;
    const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node instanceof Text; node = walker.nextNode()) {
      if (left <= node.length) {
        const range = document.createRange();
        range.setStart(node, left);
        range.collapse(true);
        return range.getBoundingClientRect();
      }
      left -= node.length;
    }
    return row.getBoundingClientRect();
  }
}

/**
 * @param {string} text
 * @param {Token[]} tokens
 * @param {Span[]} marks
 */
function linesOf(text, tokens, marks) {
  /** @type {string[]} */
  const classes = new Array(text.length).fill("");
  for (const { start, end, kind } of tokens) classes.fill(`sql-${kind}`, start, end);
  for (const mark of marks) {
    const { start, end } = visible(text, mark);
    for (let at = start; at < end; at += 1) classes[at] += " sql-wrong";
  }
  let offset = 0;
  return text.split("\n").map((line) => {
    /** @type {Runs} */
    const runs = [];
    for (const character of line) {
      const [last, own] = [runs.at(-1), classes[offset] ?? ""];
      if (last?.[1] === own) last[0] += character;
      else runs.push([character, own]);
      offset += character.length;
    }
    offset += 1;
    return runs;
  });
}

/**
 * An error at the end of a statement has no width, so the word before it is marked.
 * @param {string} text
 * @param {Span} mark
 */
function visible(text, mark) {
  if (mark.end > mark.start) return mark;
  let start = text.slice(0, mark.start).trimEnd().length;
  const end = start;
  while (start > 0 && text.charAt(start - 1).trim()) start -= 1;
  return { start, end };
}
