// Runs a script's statements in turn, and stops at the first that fails.

import { inspect, problemOf } from "./calls.js";
import { Step } from "./step.js";

/** A session may have only so many statements open, so earlier results keep just the rows that they have. */
const MOST_OPEN = 8;

export class Runner {
  /** @type {Step[]} */
  steps = [];
  /** The whole text that the steps' spans are in. */
  script = "";
  /** The number of statements in it that were to run. */
  count = 0;
  /** @type {import("./calls.js").Problem | undefined} Why none could start. */
  problem;
  isRunning = false;
  /** Is called when the run starts, and each of its statements. */
  changed = () => {};
  #isCancelled = false;

  /**
   * Gives the database that the script ends in.
   * @param {string} script
   * @param {import("./spans.js").Span} chosen
   * @param {string} database
   */
  async run(script, chosen, database) {
    const closed = this.clear();
    [this.script, this.isRunning] = [script, true];
    this.#isCancelled = false;
    this.changed();
    try {
      const [{ statements }] = await Promise.all([inspect(script.slice(chosen.start, chosen.end)), closed]);
      this.count = statements.length;
      for (const { start, end } of statements) {
        if (this.#isCancelled) break;
        await this.steps
          .filter((step) => step.canReadMore)
          .at(-MOST_OPEN)
          ?.close();
        const step = new Step(script, { start: chosen.start + start, end: chosen.start + end }, database);
        this.steps.push(step);
        if (this.#isCancelled) step.cancel();
        this.changed();
        database = await step.run();
        if (step.state !== "finished") break;
      }
    } catch (error) {
      this.problem = problemOf(error);
    }
    this.isRunning = false;
    return database;
  }

  cancel() {
    this.#isCancelled = true;
    this.steps.at(-1)?.cancel();
  }

  /** Forgets the last run, unless it is still going. */
  async clear() {
    if (this.isRunning) return;
    const closed = this.close();
    Object.assign(this, { steps: [], script: "", count: 0, problem: undefined });
    await closed;
  }

  async close() {
    await Promise.all(this.steps.map((step) => step.close()));
  }
}
