// The one long request that is under way, with its progress. A newer one cancels the older.
/** @import { Requests } from "./types" */
import { ask } from "./ask.js";
import { button, find, part, prose } from "./dom.js";

/** A request that is answered sooner shows no progress. */
const QUIET_MS = 300;

const bar = find("#progress", HTMLProgressElement);
let current = new AbortController();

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

export function cancel() {
  current.abort();
  showProgress(false);
}

/** @param {boolean} isShown */
function showProgress(isShown) {
  bar.hidden = !isShown;
  button("stop").hidden = !isShown;
}

/**
 * Gives null if it is cancelled.
 * @template {keyof Requests} Kind
 * @param {string} doing
 * @param {Kind} kind
 * @param {Requests[Kind][0]} request
 */
export async function perform(doing, kind, request) {
  cancel();
  current = new AbortController();
  const { signal } = current;
  bar.value = 0;
  const timer = setTimeout(() => {
    if (signal.aborted) return;
    say(doing);
    showProgress(true);
  }, QUIET_MS);
  try {
    return await ask(kind, request, signal, (percent) => (bar.value = percent));
  } catch (error) {
    if (signal.aborted) return null;
    throw error;
  } finally {
    clearTimeout(timer);
    if (!signal.aborted) showProgress(false);
  }
}
