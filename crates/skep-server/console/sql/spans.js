// Places in a text. All of them count UTF-16 units, as a textarea does.

/** @typedef {{start: number, end: number}} Span */

/**
 * Takes two texts to differ in one stretch, and gives the function that finds a span of the first in the second.
 * @param {string} before
 * @param {string} after
 * @returns {<T extends Span>(span: T) => T}
 */
export function follower(before, after) {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head += 1;
  let tail = 0;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  const growth = after.length - before.length;
  const resumes = before.length - tail;
  return (span) => ({
    ...span,
    start: span.start >= resumes ? span.start + growth : Math.min(span.start, head),
    end: span.end <= head ? span.end : Math.max(span.end, resumes) + growth,
  });
}

/**
 * Both count from 1.
 * @param {string} text
 * @param {number} offset
 */
export function lineAndColumn(text, offset) {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length, column: [...(lines.at(-1) ?? "")].length + 1 };
}
