// The SQL page. Its text and its run outlast a visit, so a query goes on while its user looks at a table.

import { fill, h, icon } from "../dom.js";
import { databases, inspect } from "./calls.js";
import { draftOf, paramsOf, save, saved } from "./draft.js";
import { Editor } from "./editor.js";
import { explain } from "./problem.js";
import { Results } from "./results.js";
import { Runner } from "./runner.js";
import { follower } from "./spans.js";
import { t } from "./words.js";

const SHORTCUT = /Mac|iPad/.test(navigator.userAgent) ? "⌘ ↵" : "Ctrl ↵";

const runner = new Runner();
let draft = saved();
/** The parameters that this page last put into the address. Any others come from a link. */
let ownParams = "";
/** What the visit that is on the screen does when a run ends. */
let ended = () => {};

addEventListener("pagehide", () => void runner.close());

/**
 * @param {HTMLElement} root
 * @param {import("../route.js").Route} route
 */
export function render(root, route) {
  if (route.params.size > 0 && String(route.params) !== ownParams) {
    draft = draftOf(route.params);
    void runner.clear();
  }
  const syntax = h("div", { class: "sql-syntax", role: "status" });
  const notice = h("span", { class: "muted", role: "status" });
  const chooser = h("select", { id: "sql-database" });
  chooser.addEventListener("change", () => choose(chooser.value));
  const runButton = h("button", { id: "sql-run", onclick: () => (runner.isRunning ? runner.cancel() : run()) });
  /** The text without its passwords. Nothing else is stored, or put into an address. */
  let masked = "";

  const editor = new Editor(draft.text, {
    database: () => draft.database,
    run,
    edited() {
      draft.text = editor.text;
      fill(notice);
      // A reload must not bring back the text of an older link.
      if (ownParams || location.hash.includes("?")) setAddress("");
    },
    inspected(text) {
      masked = text;
      save({ ...draft, text });
    },
    showProblem: (problem) => fill(syntax, problem && explain(problem, editor.text, (span) => editor.goTo(span))),
  });
  const sinceRun = (/** @type {import("./spans.js").Span} */ span) => follower(runner.script, editor.text)(span);
  const results = new Results(runner, draft.view, {
    goTo: (span) => editor.goTo(sinceRun(span)),
    viewChanged: remember,
  });

  /** @param {string} params */
  function setAddress(params) {
    if (route.signal.aborted) return;
    ownParams = params;
    history.replaceState(null, "", params ? `#/sql?${params}` : "#/sql");
  }

  function remember() {
    if (!masked) return;
    save({ ...draft, text: masked });
    setAddress(String(paramsOf({ ...draft, text: masked })));
  }

  /** @param {string} database */
  function choose(database) {
    draft.database = database;
    remember();
  }

  /** @param {string[]} names */
  function listDatabases(names) {
    const all = [...new Set([...names, draft.database])];
    fill(
      chooser,
      all.map((name) => h("option", { value: name, selected: name === draft.database }, name)),
    );
  }

  async function run() {
    if (runner.isRunning) return;
    const [ran, before] = [draft, draft.database];
    editor.mark(undefined);
    const after = await runner.run(editor.text, editor.chosen, before);
    if (after !== before) ran.database = after;
    ended();
  }

  async function share() {
    masked = await inspect(editor.text).then(
      (report) => report.masked,
      () => masked,
    );
    remember();
    try {
      await navigator.clipboard.writeText(location.href);
      fill(notice, t("copied"));
    } catch {
      // Browsers keep the clipboard from a page that is neither on loopback nor behind TLS.
      fill(notice, t("inAddressBar"));
    }
  }

  function drawRun() {
    runButton.className = runner.isRunning ? "" : "primary";
    if (runner.isRunning) fill(runButton, icon("M4 4h8v8H4z"), t("cancel"));
    else fill(runButton, icon("M4.5 3v10L13 8z"), t("run"), h("kbd", { "aria-hidden": true }, SHORTCUT));
    results.draw();
  }

  function refresh() {
    drawRun();
    const span = runner.steps.at(-1)?.problem?.span;
    if (span && runner.script === editor.text) editor.mark(span);
    listDatabases([...chooser.options].map((option) => option.value));
    databases().then(listDatabases, () => null);
  }

  runner.changed = drawRun;
  ended = () => {
    refresh();
    remember();
  };
  const link = icon("M6.5 9.5l3-3M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1");
  const toolbar = h(
    "div",
    { class: "sql-bar" },
    runButton,
    h("div", { class: "sql-menu" }, h("label", { class: "muted", for: chooser.id }, t("databaseChooser")), chooser),
    h("span", { class: "gap" }),
    notice,
    h("button", { class: "quiet", onclick: share }, link, t("share")),
  );
  fill(
    root,
    h(
      "div",
      { class: "sql" },
      toolbar,
      h("div", { class: "sql-source card" }, editor.element, syntax),
      results.element,
    ),
  );
  refresh();
  if ([root, document.body].some((element) => element === document.activeElement)) editor.focus();
}
