// The result grid. Only the rows in sight exist as elements.

import { fill, h, textWidth } from "./dom.js";
import { words } from "./words.js";

const t = words({
  en: { rows: "Rows", none: "No rows", help: "Arrow keys move between cells, and Ctrl+C copies one." },
  zh: { rows: "数据行", none: "没有数据", help: "方向键在单元格间移动，Ctrl+C 复制单元格。" },
});

// These two are also in grid.css.
const ROW_HEIGHT = 28;
const HEAD_HEIGHT = 44;
const SPARE_ROWS = 8;
const SAMPLE_ROWS = 50;
const CELL_CHARACTERS = 200;
const NUMERIC = /^(tinyint|smallint|int|bigint|float|double|decimal(\(.*)?)$/;
let grids = 0;

/**
 * Fills the height that its parent, a column of flex items, leaves it.
 * @param {{name: string, type: string}[]} columns
 * @param {(string | null)[][]} rows
 */
export function grid(columns, rows) {
  const activeId = `grid-${++grids}-active`;
  const widths = [textWidth(String(rows.length)) + 28, ...columns.map((it, index) => columnWidth(it, index, rows))];
  const kinds = columns.map((column) => (NUMERIC.test(column.type) ? "number" : ""));
  const head = h(
    "div",
    { role: "row", class: "grid-head", "aria-rowindex": 1 },
    h("div", { role: "columnheader", class: "ordinal" }, "#"),
    columns.map(({ name, type }, index) =>
      h("div", { role: "columnheader", class: kinds[index], title: `${name} ${type}` }, name, h("small", {}, type)),
    ),
  );
  const body = h("div", { role: "rowgroup", class: "grid-body" });
  const about = { "aria-label": t("rows"), "aria-rowcount": rows.length + 1, "aria-readonly": true };
  const view = h("div", { role: "grid", tabindex: 0, ...about }, head, body);
  const detail = h("div", { class: "grid-detail muted" }, rows.length ? t("help") : t("none"));
  view.style.setProperty("--columns", `${widths.map((width) => `${Math.ceil(width)}px`).join(" ")} 1fr`);
  body.style.height = `${rows.length * ROW_HEIGHT}px`;
  let [activeRow, activeColumn] = [-1, 0];

  /** @param {number} row */
  function line(row) {
    const cells = rows[row].map((value, column) => {
      const id = row === activeRow && column === activeColumn ? activeId : null;
      const kind = `${kinds[column]} ${value === null ? "null" : ""} ${id ? "active" : ""}`;
      const text = value?.slice(0, CELL_CHARACTERS).replace(/\r?\n/g, "↵") ?? "NULL";
      return h("div", { role: "gridcell", id, class: kind, onmousedown: () => select(row, column) }, text);
    });
    const ordinal = h("div", { role: "rowheader", class: "ordinal" }, row + 1);
    const element = h("div", { role: "row", "aria-rowindex": row + 2 }, ordinal, cells);
    element.style.top = `${row * ROW_HEIGHT}px`;
    return element;
  }

  function draw() {
    const first = Math.max(0, Math.floor(view.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(rows.length, Math.ceil((view.scrollTop + view.clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    const shown = Array.from({ length: Math.max(0, end - first) }, (_, index) => first + index);
    if (activeRow >= 0 && !shown.includes(activeRow)) shown.push(activeRow);
    fill(body, shown.map(line));
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  function select(row, column) {
    activeRow = clamp(row, 0, rows.length - 1);
    activeColumn = clamp(column, 0, columns.length - 1);
    const value = rows[activeRow][activeColumn];
    detail.classList.remove("muted");
    fill(detail, h("b", {}, columns[activeColumn].name), value ?? h("span", { class: "null" }, "NULL"));
    const top = activeRow * ROW_HEIGHT;
    const left = widths.slice(1, activeColumn + 1).reduce((sum, width) => sum + Math.ceil(width), 0);
    view.scrollTop = clamp(view.scrollTop, top + ROW_HEIGHT + HEAD_HEIGHT - view.clientHeight, top);
    view.scrollLeft = clamp(view.scrollLeft, left + widths[0] + widths[activeColumn + 1] - view.clientWidth, left);
    draw();
    view.setAttribute("aria-activedescendant", activeId);
    view.focus();
  }

  view.addEventListener("keydown", (event) => {
    const [page, isFar] = [Math.floor(view.clientHeight / ROW_HEIGHT) - 2, event.ctrlKey || event.metaKey];
    /** @type {Record<string, [number, number] | undefined>} */
    const moves = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-page, 0],
      PageDown: [page, 0],
      Home: [isFar ? -Infinity : 0, -Infinity],
      End: [isFar ? Infinity : 0, Infinity],
    };
    const move = moves[event.key];
    if (move && rows.length && !event.altKey) {
      event.preventDefault();
      select(activeRow + move[0], activeColumn + move[1]);
    } else if (isFar && event.key === "c" && activeRow >= 0 && detail.childNodes.length > 1) {
      // The browser then copies the selection, which works where the clipboard's API needs HTTPS.
      getSelection()?.setBaseAndExtent(detail, 1, detail, 2);
    }
  });
  view.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(view);
  return h("div", { class: "grid" }, view, detail);
}

/**
 * @param {{name: string, type: string}} column
 * @param {number} index
 * @param {(string | null)[][]} rows
 */
function columnWidth(column, index, rows) {
  const sample = [...rows.slice(0, SAMPLE_ROWS), ...rows.slice(-1)];
  const values = sample.map((row) => textWidth(row[index]?.slice(0, CELL_CHARACTERS) ?? "NULL"));
  const type = Math.min(textWidth(column.type, "11px"), 140);
  return clamp(Math.max(textWidth(column.name, "600 13px"), type, ...values) + 30, 64, 380);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
