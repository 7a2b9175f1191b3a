// A drawn chart with its legend, and the tooltip that follows the pointer or the arrow keys.

import { h, svg } from "../dom.js";
import { plot } from "./plot.js";
import { t } from "./words.js";

/** @param {number} index */
const swatch = (index) => h("i", { class: `sql-swatch sql-colour-${index}` });

/**
 * @param {import("./series.js").Series} series
 * @param {import("./series.js").Choice} choice
 */
export function figure(series, choice) {
  const { names, points, notes } = series;
  if (!points.some(({ readings }) => readings.some(Boolean))) return h("p", { class: "sql-empty" }, t("nothingToDraw"));
  const picture = svg("svg", { role: "img", tabindex: 0, "aria-label": t("chartOf", choice.y.join(", "), choice.x) });
  const focus = svg("rect", { class: "sql-focus" });
  const tip = h("div", { class: "sql-tip", role: "status" });
  const canvas = h("div", { class: "sql-canvas" }, picture, tip);
  /** @type {ReturnType<typeof plot> | undefined} */
  let drawn;
  let current = -1;

  /** @param {number} index Of a point, or -1 for none. */
  function show(index) {
    const [point, place] = [points[index], drawn?.places[index]];
    current = index;
    canvas.classList.toggle("sql-pointed", point !== undefined);
    if (!point || !drawn || place === undefined) return tip.replaceChildren();
    const width = choice.kind === "bar" ? drawn.band : 2;
    const box = { x: place - width / 2, width, y: drawn.frame.top, height: drawn.frame.bottom - drawn.frame.top };
    for (const [name, value] of Object.entries(box)) focus.setAttribute(name, String(value));
    const lines = names.map((name, at) =>
      h("div", {}, swatch(at), h("span", {}, name), h("b", {}, point.readings[at]?.text ?? "NULL")),
    );
    tip.replaceChildren(h("strong", {}, point.label), ...lines);
    const aside = Math.min(width / 2, names.length * 22) + 12;
    const left = place < canvas.clientWidth / 2 ? place + aside : place - aside - tip.offsetWidth;
    tip.style.left = `${Math.max(0, left)}px`;
  }

  const resizes = new ResizeObserver(() => {
    if (!canvas.isConnected) return resizes.disconnect();
    drawn = plot(series, choice.kind, Math.max(canvas.clientWidth, 240), canvas.clientHeight);
    picture.replaceChildren(focus, ...drawn.shapes);
    show(current);
  });
  resizes.observe(canvas);

  canvas.addEventListener("pointermove", (event) => {
    const x = event.clientX - canvas.getBoundingClientRect().left;
    const distances = (drawn?.places ?? []).map((place) => Math.abs(place - x));
    const nearest = distances.indexOf(Math.min(...distances));
    if (nearest !== current) show(nearest);
  });
  canvas.addEventListener("pointerleave", () => show(-1));
  canvas.addEventListener("focusin", () => show(Math.max(current, 0)));
  canvas.addEventListener("focusout", () => show(-1));
  canvas.addEventListener("keydown", (event) => {
    const last = points.length - 1;
    const moves = {
      ArrowLeft: Math.max(current - 1, 0),
      ArrowRight: Math.min(current + 1, last),
      Home: 0,
      End: last,
      Escape: -1,
    };
    const target = new Map(Object.entries(moves)).get(event.key);
    if (target === undefined) return;
    event.preventDefault();
    show(target);
  });

  const legend = h("ul", { class: "sql-legend" }, ...names.map((name, index) => h("li", {}, swatch(index), name)));
  return h("figure", { class: "sql-figure" }, legend, canvas, h("figcaption", {}, notes.join(" ")));
}
