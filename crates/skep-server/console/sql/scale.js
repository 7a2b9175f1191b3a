// The marks on a chart's axes.

/**
 * About `count` round numbers, of which the first and the last enclose the range.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @returns {number[]}
 */
export function ticks(low, high, count) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (size < 1e-300) return [0, 1];
  // Steps that are finer than this would be lost in rounding.
  if (high - low < size * 1e-10) return ticks(Math.min(low, 0), Math.max(high, 0), count);
  const rough = high / count - low / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 1.2 >= rough) ?? 10);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const finite = (/** @type {number} */ tick) => Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, tick));
  return Array.from({ length: last - first + 1 }, (_, index) =>
    finite(Number(((first + index) * step).toPrecision(14))),
  );
}

/**
 * Maps a range onto pixels. Halves are used since the whole range of a double overflows.
 * @param {number} low
 * @param {number} high
 * @param {number} from
 * @param {number} to
 * @returns {(value: number) => number}
 */
export function linear(low, high, from, to) {
  return (value) => from + (to - from) * (high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
}

/**
 * Writes large numbers short in the page's language: 1.2M, or 120万.
 * @param {number[]} values
 */
export function labels(values) {
  const size = Math.max(...values.map(Math.abs));
  const notation = size >= 1e15 || size < 1e-4 ? "scientific" : size >= 1e4 ? "compact" : "standard";
  // Without grouping, a year reads as one.
  const options = /** @type {const} */ ({ notation, maximumSignificantDigits: 14, useGrouping: false });
  const format = new Intl.NumberFormat(document.documentElement.lang, options);
  return values.map((value) => (value === 0 ? "0" : format.format(value)));
}

/**
 * Near enough to the pixels that a label takes. Chinese characters are twice as wide as Latin ones.
 * @param {string} text
 */
export const widthOf = (text) => [...text].reduce((sum, character) => sum + (character > "\u2e7f" ? 12 : 7), 0);

/**
 * @param {string} text
 * @param {number} width
 */
export function shorten(text, width) {
  if (widthOf(text) <= width) return text;
  const kept = [...text].slice(0, width / 7);
  while (kept.length > 1 && widthOf(`${kept.join("")}…`) > width) kept.pop();
  return `${kept.join("")}…`;
}
