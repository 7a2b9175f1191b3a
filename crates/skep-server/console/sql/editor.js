// A real textarea with transparent text over a coloured layer, so input methods, undo and screen readers all work.

import { h } from "../dom.js";
import { inspect, problemOf } from "./calls.js";
import { Completion } from "./completion.js";
import { Layer } from "./layer.js";
import { follower } from "./spans.js";
import { t } from "./words.js";

/** @typedef {import("./spans.js").Span} Span */
/** @typedef {import("./calls.js").Problem} Problem */

/** A statement that is being typed is not called wrong until the typing pauses for so long. */
const PAUSE_MS = 700;
const BEGUN_WORD = /[\p{L}_`][\p{L}\p{N}_]*\.?$/u;

/**
 * @typedef {object} Host
 * @property {() => string} database
 * @property {() => void} run
 * @property {() => void} edited
 * @property {(masked: string) => void} inspected Gets the text with its passwords starred out.
 * @property {(problem: Problem | undefined) => void} showProblem Gets the first error of syntax.
 */

export class Editor {
  #input = h("textarea", { id: "sql-text" });
  #layer = new Layer();
  #completion;
  #host;
  /** The text that the tokens and marks are placed in. */
  #text = "";
  /** @type {import("./layer.js").Token[]} */
  #tokens = [];
  /** @type {Span[]} */
  #marks = [];
  #isInspecting = false;
  #pause = 0;

  /**
   * @param {string} text
   * @param {Host} host
   */
  constructor(text, host) {
    const input = this.#input;
    this.#host = host;
    Object.assign(input, { value: text, spellcheck: false, autocapitalize: "off", placeholder: t("placeholder") });
    input.setAttribute("aria-label", t("editor"));
    input.setAttribute("autocorrect", "off");
    this.#completion = new Completion(input, {
      database: host.database,
      locate: (offset) => this.#layer.locate(this.text, offset),
      replace: (span, words) => this.#replace(span, words),
    });
    const sheet = h("div", { class: "sql-sheet" }, this.#layer.element, input);
    this.element = h("div", { class: "sql-editor" }, sheet, this.#completion.element);

    input.addEventListener("keydown", (event) => this.#press(event));
    input.addEventListener("input", (event) => this.#edit(event));
    // An input method underlines its unfinished letters in the textarea's own colour.
    input.addEventListener("compositionstart", () => sheet.classList.add("sql-composing"));
    input.addEventListener("compositionend", () => {
      sheet.classList.remove("sql-composing");
      this.#suggest();
    });
    for (const name of ["blur", "pointerdown"]) input.addEventListener(name, () => this.#completion.close());
    this.element.addEventListener("wheel", (event) => event.target === input && this.#completion.close(), {
      passive: true,
    });
    this.#follow();
  }

  get text() {
    return this.#input.value;
  }

  /** The selection, or else everything. */
  get chosen() {
    const { selectionStart: start, selectionEnd: end } = this.#input;
    return start < end ? { start, end } : { start: 0, end: this.text.length };
  }

  focus() {
    this.#input.focus();
  }

  /**
   * Underlines the place of a failure until the next edit.
   * @param {Span | undefined} span
   */
  mark(span) {
    clearTimeout(this.#pause);
    this.#host.showProblem(undefined);
    this.#marks = span ? [span] : [];
    this.#draw();
  }

  /** @param {Span} span */
  goTo({ start, end }) {
    // A textarea scrolls to its cursor when it gets the focus, but not to a selection.
    this.#input.blur();
    this.#input.setSelectionRange(start, start);
    this.focus();
    this.#input.setSelectionRange(start, end);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    // Safari ends a composition before it reports the key that ended it, which only this code tells apart.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      this.#completion.close();
      this.#host.run();
    } else if ((event.code === "Space" && event.ctrlKey) || (event.code === "Slash" && event.altKey)) {
      void this.#completion.open(true);
    } else if (!this.#completion.takes(event)) {
      if (/^(Arrow|Page|Home|End)/.test(event.key)) this.#completion.close();
      if (event.key !== "Enter" || !this.#keepIndent()) return;
    }
    event.preventDefault();
  }

  /** Whether the line is indented, in which case a new one has been started with the same. */
  #keepIndent() {
    const { selectionStart: start, selectionEnd: end } = this.#input;
    const before = this.text.slice(0, start);
    const indent = /^[ \t]+/.exec(before.slice(before.lastIndexOf("\n") + 1));
    if (indent) this.#replace({ start, end }, `\n${indent[0]}`);
    return indent !== null;
  }

  /**
   * @param {Span} span
   * @param {string} words
   */
  #replace({ start, end }, words) {
    this.#input.setSelectionRange(start, end);
    // Deprecated, but the only way to edit that the browser can undo.
    document.execCommand("insertText", false, words);
  }

  /** @param {Event} event */
  #edit(event) {
    this.#follow();
    this.#host.edited();
    const isTyped = event instanceof InputEvent && event.inputType === "insertText" && event.data?.length === 1;
    if (isTyped) this.#suggest();
    else this.#completion.close();
  }

  #suggest() {
    const cursor = this.#input.selectionStart;
    this.#completion.outdate();
    if (BEGUN_WORD.test(this.text.slice(Math.max(0, cursor - 200), cursor))) void this.#completion.open(false);
    else this.#completion.close();
  }

  /** Draws at once with the old colours moved along, and asks the server for the true ones. */
  #follow() {
    this.#tokens = this.#tokens.map(follower(this.#text, this.text));
    this.#text = this.text;
    this.mark(undefined);
    if (!this.#isInspecting) void this.#inspect();
  }

  async #inspect() {
    const text = this.text;
    this.#isInspecting = true;
    const report = await inspect(text).catch((error) => ({ problems: [problemOf(error)] }));
    this.#isInspecting = false;
    this.#tokens = "tokens" in report ? report.tokens.map(follower(text, this.text)) : [];
    this.#draw();
    if (text !== this.text) return void this.#inspect();
    if ("masked" in report) this.#host.inspected(report.masked);
    this.#pause = setTimeout(() => {
      if (this.#marks.length > 0) return;
      this.#marks = report.problems.flatMap(({ span }) => span ?? []);
      this.#draw();
      this.#host.showProblem(report.problems[0]);
    }, PAUSE_MS);
  }

  #draw() {
    this.#layer.draw(this.#text, this.#tokens, this.#marks);
  }
}
