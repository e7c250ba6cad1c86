// The long requests that are under way, with their progress. A newer request cancels an older one of the same kind.
/** @import { Requests } from "./types" */
import { ask } from "./ask.js";
import { button, find, part, prose } from "./dom.js";

/** A request that is answered sooner shows no progress. */
const QUIET_MS = 300;

const bar = find("#progress", HTMLProgressElement);
/** @type {Map<keyof Requests, AbortController>} */
const running = new Map();
/** @type {Map<AbortController, string>} What each request that has proved long is doing. */
const shown = new Map();

/**
 * @param {string} text
 * @param {string} className
 */
export function say(text, className = "") {
  part("status").replaceChildren(...prose(text));
  part("status").className = className;
}

/** @param {unknown} error */
export function complain(error) {
  say(error instanceof Error ? error.message : String(error), "bad");
}

/**
 * With no kind, every request is cancelled.
 * @param {keyof Requests} [kind]
 */
export function cancel(kind) {
  running.forEach((request, itsKind) => (kind ?? itsKind) === itsKind && request.abort());
  showProgress();
}

function showProgress() {
  const doing = [...shown].filter(([request]) => !request.signal.aborted).map(([, words]) => words);
  part("doing").textContent = doing.join(" ");
  bar.hidden = button("stop").hidden = doing.length === 0;
}

/**
 * Gives null if the request is cancelled.
 * @template {keyof Requests} Kind
 * @param {string} doing
 * @param {Kind} kind
 * @param {Requests[Kind][0]} request
 */
export async function perform(doing, kind, request) {
  cancel(kind);
  const own = new AbortController();
  const { signal } = own;
  running.set(kind, own);
  const timer = setTimeout(() => {
    if (shown.size === 0) bar.value = 0;
    shown.set(own, doing);
    showProgress();
  }, QUIET_MS);
  try {
    return await ask(kind, request, signal, (percent) => (bar.value = percent));
  } catch (error) {
    if (signal.aborted) return null;
    throw error;
  } finally {
    clearTimeout(timer);
    shown.delete(own);
    showProgress();
  }
}
