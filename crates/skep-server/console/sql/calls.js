// The page's calls to the server, and the shapes of their answers.

import { ApiError, get, post, send } from "../api.js";

/** @typedef {import("./spans.js").Span} Span */
/** @typedef {{message: string, causes: string[], hints: string[], span?: Span | null}} Problem */
/** @typedef {{tokens: import("./layer.js").Token[], statements: Span[], problems: Problem[], masked: string}} Report */
/** @typedef {"column" | "table" | "database" | "keyword" | "function"} CandidateKind */
/** @typedef {{span: Span, candidates: {text: string, kind: CandidateKind}[]}} Completions */
/**
 * @typedef {{state: "finished", columns: import("./series.js").Column[], rowsWritten: number | null, log: string[],
 *   database: string}} Finished
 * @typedef {{state: "failed", problem: Problem, ran: string | null}} Failed
 * @typedef {({state: "running"} | {state: "cancelled"} | Finished | Failed) & {rowsSoFar: number}} Status
 */

const STATEMENTS = "/api/sql/statements";
const AS_JSON = { method: "POST", headers: { "content-type": "application/json" } };

/** @type {() => Promise<string[]>} */
export const databases = () => get("/api/databases");

/** @type {(text: string) => Promise<Report>} */
export const inspect = (text) => post("/api/sql/inspect", { text });

/** @type {(text: string, cursor: number, database: string) => Promise<Completions>} */
export const complete = (text, cursor, database) => post("/api/sql/complete", { text, cursor, database });

/** @type {(text: string, database: string) => Promise<{id: string, mostRows: number}>} */
export const start = (text, database) => post(STATEMENTS, { text, database });

/** @type {(id: string) => Promise<Status>} */
export const status = (id) => get(`${STATEMENTS}/${id}`);

/** @type {(id: string) => Promise<{rows: import("./series.js").Row[], hasMore: boolean}>} */
export const rows = (id) => post(`${STATEMENTS}/${id}/rows`);

/**
 * Outlives the page. If it fails, the statement ends with its session.
 * @param {string} id
 * @param {"cancel" | "close"} how
 */
export async function stop(id, how) {
  await send(`${STATEMENTS}/${id}/${how}`, { ...AS_JSON, keepalive: true }).catch(() => null);
}

/**
 * Fails unless every byte arrives.
 * @param {string} text
 * @param {string} database
 * @param {string} format
 * @param {AbortSignal} signal
 */
export async function download(text, database, format, signal) {
  const body = JSON.stringify({ text, database });
  return (await send(`/api/sql/download/${format}`, { ...AS_JSON, body, signal })).blob();
}

/**
 * @param {unknown} error
 * @returns {Problem}
 */
export function problemOf(error) {
  const message = error instanceof Error ? error.message : String(error);
  return { message, causes: [], hints: error instanceof ApiError ? error.hints : [] };
}
