// The list of what the word at the cursor may become.

import { h } from "../dom.js";
import { complete } from "./calls.js";
import { t } from "./words.js";

const LIST_ID = "sql-completions";

export class Completion {
  element = h("ul", { id: LIST_ID, class: "sql-completions", role: "listbox", "aria-label": t("completions") });
  /** @type {import("./calls.js").Completions | null} */
  #offer = null;
  #chosen = 0;
  /** Until the list is asked for or moved in, Enter starts a new line and does not rewrite the word before it. */
  #isWanted = false;
  /** Counts requests and closings, so that a late answer is dropped. */
  #turn = 0;
  #input;
  #host;

  /**
   * @param {HTMLTextAreaElement} input
   * @param {{database(): string, locate(offset: number): DOMRect,
   *   replace(span: import("./spans.js").Span, text: string): void}} host
   */
  constructor(input, host) {
    this.#input = input;
    this.#host = host;
    input.setAttribute("aria-autocomplete", "list");
    input.setAttribute("aria-controls", LIST_ID);
    // The textarea keeps the focus.
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
    this.close();
  }

  /** @param {boolean} isAsked */
  async open(isAsked) {
    const { value, selectionStart: cursor } = this.#input;
    const turn = ++this.#turn;
    const offer = await complete(value, cursor, this.#host.database()).catch(() => null);
    if (turn !== this.#turn) return;
    const typed = offer && value.slice(offer.span.start, offer.span.end).toLowerCase();
    const isWhole = !isAsked && offer?.candidates.some(({ text }) => text.toLowerCase() === typed);
    if (!offer?.candidates.length || isWhole || this.#input.selectionStart !== cursor) return this.close();

    [this.#offer, this.#isWanted] = [offer, isAsked];
    const options = offer.candidates.map(({ text, kind }, index) => {
      const option = h(
        "li",
        { id: `${LIST_ID}-${index}`, role: "option" },
        h("span", {}, text),
        h("small", {}, t(kind)),
      );
      option.addEventListener("click", () => this.#accept(index));
      return option;
    });
    this.element.replaceChildren(...options);
    this.element.hidden = false;
    const word = this.#host.locate(offer.span.start);
    const room = document.documentElement.clientWidth - this.element.offsetWidth;
    this.element.style.left = `${Math.max(0, Math.min(word.left - 12, room))}px`;
    this.element.style.top = `${word.bottom + 4}px`;
    this.#choose(0);
  }

  close() {
    this.#turn += 1;
    this.#offer = null;
    this.element.hidden = true;
    this.#input.removeAttribute("aria-activedescendant");
  }

  /** The text has changed, so what is listed can no longer be taken. It stays until `open` replaces it. */
  outdate() {
    this.#offer = null;
  }

  /**
   * Whether the list used the key.
   * @param {KeyboardEvent} event
   */
  takes(event) {
    const count = this.#offer?.candidates.length;
    const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.altKey);
    if (event.key === "Escape") {
      const wasShown = !this.element.hidden;
      this.close();
      return wasShown;
    }
    if (!count || !isPlain) return false;
    if (event.key === "ArrowDown") this.#choose((this.#chosen + 1) % count);
    else if (event.key === "ArrowUp") this.#choose((this.#chosen + count - 1) % count);
    else if (event.key === "Tab" || (event.key === "Enter" && this.#isWanted)) this.#accept(this.#chosen);
    else return false;
    this.#isWanted = true;
    return true;
  }

  /** @param {number} index */
  #choose(index) {
    this.#chosen = index;
    [...this.element.children].forEach((option, at) => option.setAttribute("aria-selected", String(at === index)));
    this.element.children[index]?.scrollIntoView({ block: "nearest" });
    this.#input.setAttribute("aria-activedescendant", `${LIST_ID}-${index}`);
  }

  /** @param {number} index */
  #accept(index) {
    const candidate = this.#offer?.candidates[index];
    if (this.#offer && candidate) this.#host.replace(this.#offer.span, candidate.text);
    this.close();
  }
}
