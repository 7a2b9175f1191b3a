// One statement of a run, from its start until its last row is read.

import * as calls from "./calls.js";
import { follower } from "./spans.js";

const POLL_MS = 200;

export class Step {
  /** @type {"running" | "finished" | "failed" | "cancelled"} */
  state = "running";
  /** @type {import("./series.js").Column[]} */
  columns = [];
  /** @type {import("./series.js").Row[]} */
  rows = [];
  /** @type {calls.Problem | undefined} Its span is in the script. */
  problem;
  /** @type {number | null} */
  rowsWritten = null;
  /** @type {string[]} What a write has to say beyond its count. */
  remarks = [];
  rowsSoFar = 0;
  /** Whether the query has rows that are not here. */
  isPartial = false;
  #began = performance.now();
  /** @type {number | undefined} */
  #ended;
  /** @type {string | undefined} Set while the server has the statement open. */
  #id;
  #mostRows = 0;
  #isCancelled = false;

  /**
   * @param {string} script
   * @param {import("./spans.js").Span} span
   * @param {string} database
   */
  constructor(script, span, database) {
    this.span = span;
    this.text = script.slice(span.start, span.end);
    this.database = database;
  }

  get seconds() {
    return ((this.#ended ?? performance.now()) - this.#began) / 1000;
  }

  get canReadMore() {
    return this.state === "finished" && this.#id !== undefined;
  }

  /** Runs up to the first page of rows, and gives the database that the next statement is in. */
  async run() {
    let database = this.database;
    await this.#attempt(async () => {
      const { id, mostRows } = await calls.start(this.text, this.database);
      [this.#id, this.#mostRows] = [id, mostRows];
      if (this.#isCancelled) this.cancel();
      let status;
      do status = await this.#poll(id);
      while (status.state === "running");
      if (status.state === "failed") this.problem = this.#placed(status);
      if (status.state === "finished") {
        ({ database, columns: this.columns, rowsWritten: this.rowsWritten } = status);
        this.remarks = status.log.slice(1, -1);
        if (this.columns.length > 0) await this.#readPage(id);
      }
      this.state = status.state;
    });
    this.#ended = performance.now();
    return database;
  }

  async readMore() {
    const id = this.#id;
    if (id) await this.#attempt(() => this.#readPage(id));
  }

  cancel() {
    this.#isCancelled = true;
    if (this.#id) void calls.stop(this.#id, "cancel");
  }

  async close() {
    const id = this.#id;
    this.#id = undefined;
    if (id) await calls.stop(id, "close");
  }

  /** @param {() => Promise<void>} work */
  async #attempt(work) {
    try {
      await work();
    } catch (error) {
      const isStopped = this.#isCancelled && this.columns.length > 0;
      this.state = isStopped ? "cancelled" : "failed";
      if (!isStopped) this.problem = calls.problemOf(error);
    }
    if (this.state !== "finished" || !this.isPartial || this.rows.length >= this.#mostRows) await this.close();
  }

  /** @param {string} id */
  async #poll(id) {
    const status = await calls.status(id);
    this.rowsSoFar = status.rowsSoFar;
    return status;
  }

  /** @param {string} id */
  async #readPage(id) {
    const counter = setInterval(() => this.#poll(id).catch(() => null), POLL_MS);
    const { rows, hasMore } = await calls.rows(id).finally(() => clearInterval(counter));
    this.isPartial = hasMore || this.rows.length + rows.length > this.#mostRows;
    this.rows = this.rows.concat(rows).slice(0, this.#mostRows);
  }

  /** @param {calls.Failed} failed */
  #placed({ problem, ran }) {
    if (!problem.span || ran === null) return { ...problem, span: null };
    const { start, end } = follower(ran, this.text)(problem.span);
    return { ...problem, span: { start: this.span.start + start, end: this.span.start + end } };
  }
}
