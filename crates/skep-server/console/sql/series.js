// A result's rows as the points of a chart.

import { t } from "./words.js";

/** @typedef {{name: string, type: string}} Column */
/** @typedef {(string | null)[]} Row */
/** @typedef {{kind: "bar" | "line", x: string, y: string[], by: string}} Choice It names columns. `by` may be "". */
/** @typedef {{value: number, text: string} | null} Reading `text` has every digit. */
/** @typedef {{label: string, at: number, readings: Reading[]}} Point It has a reading for each series. */
/** @typedef {{names: string[], points: Point[], axis: "category" | "number" | "time", notes: string[]}} Series */

/** As many as there are colours that can be told apart. */
export const MOST_SERIES = 8;
const MOST_BARS = 200;

/** @param {Column} column */
export const isNumeric = ({ type }) => /^((tiny|small|big)?int|float|double|decimal)\b/.test(type);
/** @param {Column} column */
const isTime = ({ type }) => type === "date" || type === "timestamp";

/**
 * Numbers the names that repeat, so that a choice can name any column.
 * @param {Column[]} columns
 */
export function distinct(columns) {
  const taken = new Set();
  return columns.map((column) => {
    let name = column.name;
    for (let count = 2; taken.has(name); count += 1) name = `${column.name} (${count})`;
    taken.add(name);
    return { ...column, name };
  });
}

/**
 * Keeps what these columns allow of a wish, and guesses the rest.
 * @param {Partial<Choice>} wish
 * @param {Column[]} columns
 * @returns {Choice}
 */
export function settle(wish, columns) {
  const numbers = columns.filter(isNumeric).map(({ name }) => name);
  const across = columns.find(({ name }) => name === wish.x) ?? columns.find((it) => !isNumeric(it)) ?? columns[0];
  const x = across?.name ?? "";
  const [wished, others] = [numbers.filter((name) => wish.y?.includes(name)), numbers.filter((name) => name !== x)];
  const y = [wished, others, numbers].find((names) => names.length > 0) ?? [];
  const by = columns.find(({ name }) => name === wish.by && name !== x)?.name ?? "";
  return { kind: wish.kind ?? (across && isTime(across) ? "line" : "bar"), x, y: y.slice(0, MOST_SERIES), by };
}

/**
 * @param {Choice} choice
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @returns {Series}
 */
export function seriesOf(choice, columns, rows) {
  const place = (/** @type {string} */ name) => columns.findIndex((column) => column.name === name);
  const [x, by, y] = [place(choice.x), place(choice.by), choice.y.map(place)];
  const groups = by < 0 ? [null] : [...new Set(rows.map((row) => row[by] ?? null))];
  const drawn = groups.slice(0, Math.floor(MOST_SERIES / y.length));
  const names = drawn.flatMap((group) => {
    if (by < 0) return choice.y;
    return choice.y.map((name) => (y.length > 1 ? `${group ?? "NULL"} · ${name}` : (group ?? "NULL")));
  });

  // Nothing is added up: a row whose place is taken gets a point of its own.
  /** @type {Map<string | null, {point: Point, groups: Set<number>}>} */
  const latest = new Map();
  /** @type {Point[]} */
  let points = [];
  for (const row of rows) {
    const [key, group] = [row[x] ?? null, by < 0 ? 0 : drawn.indexOf(row[by] ?? null)];
    if (group < 0) continue;
    let slot = latest.get(key);
    if (!slot || slot.groups.has(group)) {
      slot = { point: { label: key ?? "NULL", at: points.length, readings: names.map(() => null) }, groups: new Set() };
      latest.set(key, slot);
      points.push(slot.point);
    }
    slot.groups.add(group);
    slot.point.readings.splice(group * y.length, y.length, ...y.map((index) => reading(row[index] ?? null)));
  }

  const notes = drawn.length < groups.length ? [t("someGroups", drawn.length, groups.length)] : [];
  const across = columns[x];
  if (choice.kind === "line" && across && (isNumeric(across) || isTime(across))) {
    const position = isTime(across) ? (/** @type {string} */ text) => Date.parse(utc(text)) : Number;
    const placed = points
      .map((point) => ({ ...point, at: position(point.label) }))
      .filter(({ at }) => Number.isFinite(at));
    if (placed.length < points.length) notes.push(t("unplaced", points.length - placed.length));
    return { names, points: placed.sort((a, b) => a.at - b.at), axis: isTime(across) ? "time" : "number", notes };
  }
  if (choice.kind === "bar" && points.length > MOST_BARS) {
    notes.push(t("someBars", MOST_BARS, points.length));
    points = points.slice(0, MOST_BARS);
  }
  return { names, points, axis: "category", notes };
}

/** @param {string} text A date or a timestamp. */
const utc = (text) => (text.includes(" ") ? `${text.replace(" ", "T")}Z` : text);

/** @param {string | null} text */
function reading(text) {
  return text !== null && Number.isFinite(Number(text)) ? { value: Number(text), text } : null;
}
