// Calls to the server. Paths are given whole, as in "/api/tables".

import { h } from "./dom.js";
import { words } from "./words.js";

const t = words({
  en: { silent: "The server does not answer.", start: "Check that skep serve is still running." },
  zh: { silent: "服务器没有响应。", start: "请确认 skep serve 仍在运行。" },
});

/** Only pages of this host and port can read `localStorage`, and all their tabs share it. */
const TOKEN = "token";

export class ApiError extends Error {
  /** @param {{message: string, hints?: string[], span?: {start: number, end: number} | null}} body */
  constructor(body, status = 0) {
    super(body.message);
    this.hints = body.hints ?? [];
    /** In bytes of UTF-8. */
    this.span = body.span ?? null;
    this.status = status;
  }
}

/**
 * Gives the response of a request that succeeded, and throws an `ApiError` for any other.
 * @param {string} path
 * @param {RequestInit} options
 */
export async function send(path, options) {
  const [headers, token] = [new Headers(options.headers), localStorage.getItem(TOKEN)];
  if (token) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ApiError({ message: t("silent"), hints: [t("start")] });
  });
  const granted = response.headers.get("skep-token");
  if (granted) localStorage.setItem(TOKEN, granted);
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("loggedout"));
  const isJson = response.headers.get("content-type") === "application/json";
  const body = isJson ? await response.json() : { message: (await response.text()) || response.statusText };
  throw new ApiError(body, response.status);
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} params
 * @returns {Promise<any>}
 */
export async function get(path, params = {}) {
  return (await send(path + query(params), {})).json();
}

/**
 * @param {string} path
 * @param {unknown} body
 * @returns {Promise<any>}
 */
export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  const response = await send(path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/**
 * With its "?", and without the parameters that are empty.
 * @param {Record<string, string | number | null | undefined>} params
 */
export function query(params) {
  const given = Object.entries(params).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * Shows what was thrown, with its ways out.
 * @param {unknown} error
 */
export function errorBox(error) {
  return h(
    "div",
    { class: "error", role: "alert" },
    h("p", {}, error instanceof Error ? error.message : String(error)),
    error instanceof ApiError && error.hints.map((hint) => h("p", { class: "hint" }, hint)),
  );
}
