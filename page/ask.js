/** @import { Mistake, Requests } from "./types" */
import { send } from "./engine.js";

/** The engine's reply that a request has mistakes. */
export class Refusal extends Error {
  /** @param {Mistake[]} mistakes */
  constructor(mistakes) {
    super(mistakes.map(({ what, fix }) => `${what}; ${fix}`).join("\n"));
    this.mistakes = mistakes;
  }
}

/**
 * @template {keyof Requests} Kind
 * @param {Kind} kind
 * @param {Requests[Kind][0]} request
 * @param {AbortSignal} signal
 * @param {(percent: number) => void} hear
 * @returns {Promise<Requests[Kind][1]>}
 */
export async function ask(kind, request, signal = new AbortController().signal, hear = () => {}) {
  // The engine cannot read half of a surrogate pair as text.
  const whole = (/** @type {string} */ _, /** @type {unknown} */ value) => (typeof value === "string" ? value.toWellFormed() : value);
  const reply = JSON.parse(await send(JSON.stringify({ ask: kind, ...request }, whole), hear, signal));
  signal.throwIfAborted();
  if ("mistakes" in reply) throw new Refusal(reply.mistakes);
  return reply.answer;
}
