// Draws series as bars or lines.

import { svg } from "../dom.js";
import { labels, linear, shorten, ticks, widthOf } from "./scale.js";

/** @typedef {import("./series.js").Series} Series */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Frame */
/** @typedef {(value: number) => number} Scale */

const LABEL_GAP = 14;
const WIDEST_BAR = 44;
/** Past this many points, only those that no line reaches get a dot. */
const MOST_DOTS = 60;

/**
 * @param {Series} series It has at least one reading.
 * @param {"bar" | "line"} kind
 * @param {number} width
 * @param {number} height
 * @returns {{shapes: Element[], frame: Frame, places: number[], band: number}} `places` has each point's pixel.
 */
export function plot(series, kind, width, height) {
  const values = series.points.flatMap(({ readings }) => readings.flatMap((reading) => reading?.value ?? []));
  // The length of a bar means nothing unless it starts at zero.
  if (kind === "bar") values.push(0);
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const levels = ticks(low, high, Math.max(2, Math.round(height / 64)));
  const names = labels(levels);
  const frame = { left: Math.max(...names.map(widthOf)) + 16, right: width - 16, top: 12, bottom: height - 28 };
  const y = linear(levels[0] ?? 0, levels.at(-1) ?? 0, frame.bottom, frame.top);
  const grid = levels.flatMap((level, index) => [
    svg("line", {
      class: level === 0 ? "sql-zero" : "sql-rule",
      x1: frame.left,
      x2: frame.right,
      y1: y(level),
      y2: y(level),
    }),
    svg("text", { class: "sql-level", x: frame.left - 10, y: y(level) + 4 }, names[index] ?? ""),
  ]);
  const band = (frame.right - frame.left) / series.points.length;
  const { places, marks } = across(series, frame, band);
  const drawn = series.names.map((_, index) => {
    const shapes = kind === "bar" ? bars(series, index, places, band, y) : line(series, index, places, y);
    return svg("g", { class: `sql-series sql-colour-${index}` }, ...shapes);
  });
  return { shapes: [...grid, ...captions(marks, frame, width), ...drawn], frame, places, band };
}

/**
 * @param {Series} series
 * @param {Frame} frame
 * @param {number} band
 */
function across({ points, axis }, frame, band) {
  const [first, last] = [points[0]?.at ?? 0, points.at(-1)?.at ?? 0];
  const inset = axis === "category" ? band / 2 : 24;
  const x = linear(first, last, frame.left + inset, frame.right - inset);
  const places = points.map(({ at }) => x(at));
  if (axis === "number" && first < last) {
    const isWhole = points.every(({ at }) => Number.isInteger(at));
    const round = ticks(first, last, Math.max(2, (frame.right - frame.left) / 110));
    const inside = round.filter((at) => at >= first && at <= last && (!isWhole || Number.isInteger(at)));
    const marks = labels(inside).map((text, index) => ({ text, x: x(inside[index] ?? 0) }));
    if (marks.length > 1) return { places, marks };
  }
  // While a few letters of every category fit, all of them are named.
  const room = axis === "category" && band >= 50 ? band - LABEL_GAP : 150;
  return { places, marks: points.map(({ label, at }) => ({ text: shorten(label, room), x: x(at) })) };
}

/**
 * Leaves out the labels that would touch the one before, or the edge.
 * @param {{text: string, x: number}[]} marks
 * @param {Frame} frame
 * @param {number} width
 */
function captions(marks, frame, width) {
  let free = 0;
  return marks.flatMap(({ text, x }) => {
    const half = widthOf(text) / 2;
    if (x - half < free || x + half > width) return [];
    free = x + half + LABEL_GAP - 1;
    return [svg("text", { class: "sql-caption", x, y: frame.bottom + 20 }, text)];
  });
}

/**
 * @param {Series} series
 * @param {number} index
 * @param {number[]} places
 * @param {number} band
 * @param {Scale} y
 */
function bars({ names, points }, index, places, band, y) {
  const step = Math.min(WIDEST_BAR, (band * 0.76) / names.length);
  const width = step > 6 ? step - 2 : step;
  return places.flatMap((place, at) => {
    const value = points[at]?.readings[index]?.value;
    if (value === undefined) return [];
    // Zero leaves a sliver, which tells it from NULL.
    const height = Math.max(1, Math.abs(y(value) - y(0)));
    const x = place + step * (index - names.length / 2) + (step - width) / 2;
    return [svg("rect", { x, y: value < 0 ? y(0) : y(0) - height, width, height, rx: Math.min(2, width / 4) })];
  });
}

/**
 * NULL breaks the line.
 * @param {Series} series
 * @param {number} index
 * @param {number[]} places
 * @param {Scale} y
 */
function line({ points }, index, places, y) {
  const values = points.map(({ readings }) => readings[index]?.value);
  let d = "";
  const dots = places.flatMap((cx, at) => {
    const [value, follows] = [values[at], values[at - 1] !== undefined];
    if (value === undefined) return [];
    d += `${follows ? "L" : "M"}${cx.toFixed(1)} ${y(value).toFixed(1)}`;
    const isAlone = !follows && values[at + 1] === undefined;
    return isAlone || points.length <= MOST_DOTS ? [svg("circle", { cx, cy: y(value), r: 3 })] : [];
  });
  return [svg("path", { d }), ...dots];
}
