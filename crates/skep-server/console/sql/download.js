// The buttons that save a query's whole result.

import { errorBox } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { download } from "./calls.js";
import { t } from "./words.js";

/** A browser reads a file's address some time after the click. */
const KEPT_MS = 60_000;

/**
 * @param {import("./step.js").Step} step
 * @param {HTMLElement} errors Where a failure is shown.
 */
export function downloadButtons(step, errors) {
  return Object.entries({ csv: "CSV", xlsx: "Excel" }).map(([format, name]) => {
    /** @type {AbortController | undefined} */
    let running;
    const button = h("button", { class: "quiet", onclick: () => (running ? running.abort() : save()) });

    function draw() {
      button.title = running ? t("cancelDownload") : t("download", name);
      button.setAttribute("aria-label", button.title);
      if (running) fill(button, h("i", { class: "sql-spinner" }), t("cancel"));
      else fill(button, icon("M8 2.5v8M4.5 7.5 8 11l3.5-3.5M3 13.5h10"), name);
    }

    async function save() {
      running = new AbortController();
      fill(errors);
      draw();
      try {
        const href = URL.createObjectURL(await download(step.text, step.database, format, running.signal));
        h("a", { href, download: `result.${format}` }).click();
        setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
      } catch (error) {
        if (!running.signal.aborted) fill(errors, errorBox(error));
      }
      running = undefined;
      draw();
    }

    draw();
    return button;
  });
}
