// The SQL, its database and its chart, as the parameters of a link.

/** @typedef {{text: string, database: string, view: import("./results.js").View}} Draft */

const KEY = "sql";

/**
 * @param {URLSearchParams} params
 * @returns {Draft}
 */
export function draftOf(params) {
  const kind = /** @type {const} */ (["bar", "line"]).find((name) => name === params.get("chart"));
  const choice = { kind, x: params.get("x") ?? "", y: params.getAll("y"), by: params.get("by") ?? "" };
  const view = { isChart: kind !== undefined, choice };
  return { text: params.get("q") ?? "", database: params.get("db") || "default", view };
}

/** @param {Draft} draft */
export function paramsOf({ text, database, view: { isChart, choice } }) {
  const params = new URLSearchParams({ q: text, db: database });
  const chart = { chart: [choice.kind], x: [choice.x], y: choice.y ?? [], by: [choice.by] };
  for (const [name, values] of isChart ? Object.entries(chart) : []) {
    for (const value of values) if (value) params.append(name, value);
  }
  return params;
}

/**
 * Keeps it through a reload, for as long as the tab is open.
 * @param {Draft} draft
 */
export const save = (draft) => sessionStorage.setItem(KEY, String(paramsOf(draft)));

export const saved = () => draftOf(new URLSearchParams(sessionStorage.getItem(KEY) ?? ""));
