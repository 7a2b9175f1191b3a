// Addresses, which have the form #/PAGE/PART/PART?PARAMS.

import { query } from "./api.js";

/**
 * @typedef {object} Route
 * @property {string} page
 * @property {string[]} parts
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal is aborted when the page is left
 */

/**
 * @param {string[]} parts the page, and what follows it
 * @param {Record<string, string | number | null | undefined>} params
 */
export function link(parts, params = {}) {
  return `#/${parts.map(encodeURIComponent).join("/")}${query(params)}`;
}

/**
 * @param {AbortSignal} signal
 * @returns {Route}
 */
export function currentRoute(signal) {
  const [path, ...rest] = location.hash.slice(1).split("?");
  const [page = "", ...parts] = path.split("/").filter(Boolean).map(decode);
  return { page, parts, params: new URLSearchParams(rest.join("?")), signal };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
