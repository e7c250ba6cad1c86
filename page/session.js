// What the user has done. The tab keeps it over a reload, and the address holds the scenario.
/** @import { Advice, Pin, Source } from "./types" */
import { fromFragment, toFragment } from "./link.js";

const KEY = `lagsim ${location.pathname}`;
const MOST_UNDOS = 50;

export const session = {
  /** @type {Source | null} */
  source: null,
  /** @type {Source[]} */
  earlier: [],
  /** @type {string[]} The paths of the settings that were found by search. */
  also: [],
  /** @type {Pin | null} */
  pin: null,
  /** @type {{ on: Source, advice: Advice } | null} */
  advised: null,
  /** @type {{ text: string, notes: string[] } | null} */
  imported: null,
  pasted: "",
  /** @type {boolean | null} Null follows the system. */
  isDark: null,
  /** The fragment that this tab last wrote. */
  fragment: "",
};

/** @type {Source | null} */
let served = null;
/** What made the last change. A row of changes with one cause is undone as one. */
let lastCause = "";

/**
 * @param {Source | null} one
 * @param {Source | null} other
 */
export function isSame(one, other) {
  return one?.text === other?.text && one?.variant === other?.variant && one?.name === other?.name;
}

export function save() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(session));
  } catch {
    // Storage is full or forbidden. The address still has the scenario.
  }
}

/** @param {Source | null} servedSource */
export function restore(servedSource) {
  served = servedSource;
  try {
    Object.assign(session, JSON.parse(sessionStorage.getItem(KEY) ?? "{}"));
  } catch {
    // Storage is forbidden.
  }
}

/** Opens the scenario of a link, or without one, the one that is served. */
export async function followAddress() {
  if (location.hash === "") setSource(served);
  else if (location.hash !== session.fragment) setSource(await fromFragment(location.hash));
}

/**
 * @param {Source | null} source
 * @param {string} cause
 */
export function setSource(source, cause = "") {
  if (session.source && !isSame(session.source, source) && (cause === "" || cause !== lastCause)) {
    session.earlier = [...session.earlier, session.source].slice(-MOST_UNDOS);
  }
  lastCause = cause;
  keep(source);
}

export function undo() {
  lastCause = "";
  keep(session.earlier.pop() ?? session.source);
}

/** @param {Source | null} source */
async function keep(source) {
  session.source = source;
  save();
  const fragment = source && !isSame(source, served) ? await toFragment(source) : "";
  if (session.source !== source) return;
  session.fragment = fragment;
  save();
  history.replaceState(null, "", fragment || location.pathname);
}
