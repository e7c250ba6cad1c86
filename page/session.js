// What the user has done. The tab keeps that over a reload, and the address holds the scenario and its pin.
/** @import { Advice, Source } from "./types" */
import { fromFragment, toFragment } from "./link.js";

const KEY = `lagsim 2 ${location.pathname}`;
const MOST_UNDOS = 100;
/** Changes with one cause are undone as one, unless there is a pause of this long between them. */
const PAUSE_MS = 1500;

/**
 * The state of one scenario, from when the scenario was opened.
 * @typedef {object} Work
 * @property {string[]} also The paths of the settings that were found by search.
 * @property {Source | null} pinned
 * @property {{ on: Source, askedFrom: Source, advice: Advice } | null} advised Advice is asked from another text than it is on if a playbook was applied by then.
 * @property {{ text: string, notes: string[] } | null} imported
 */
/** @typedef {{ source: Source, work?: Work }} State What undo returns to. A state has its work if another scenario was opened after it. */

/** @returns {Work} */
const newWork = () => ({ also: [], pinned: null, advised: null, imported: null });

export const session = {
  /** @type {Source | null} */
  source: null,
  work: newWork(),
  /** @type {State[]} */
  earlier: [],
  /** @type {State[]} */
  later: [],
  pasted: "",
  /** @type {boolean | null} Null follows the system. */
  isDark: null,
  /** The fragment that this tab last wrote. */
  fragment: "",
};

/** @type {Source | null} */
let served = null;
let last = { cause: "", at: 0 };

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

/** Opens the scenario of a link, or without a link, the scenario that is served. */
export async function followAddress() {
  if (location.hash === session.fragment && session.source && (location.hash !== "" || isSame(session.source, served))) return;
  const { source, pinned } = location.hash === "" ? { source: served, pinned: null } : await fromFragment(location.hash);
  begin(source, { pinned });
}

/**
 * Opens another scenario, which inherits nothing from the one before.
 * @param {Source | null} source
 * @param {Partial<Work>} work
 */
export function begin(source, work = {}) {
  if (session.source) remember({ source: session.source, work: session.work });
  session.work = { ...newWork(), ...work };
  last.cause = "";
  keep(source);
}

/**
 * @param {Source} source
 * @param {string} cause
 */
export function setSource(source, cause = "") {
  const goesOn = cause !== "" && cause === last.cause && performance.now() - last.at < PAUSE_MS;
  if (session.source && !isSame(session.source, source) && !goesOn) remember({ source: session.source });
  last = { cause, at: performance.now() };
  keep(source);
}

/** @param {State} state */
function remember(state) {
  session.earlier = [...session.earlier, state].slice(-MOST_UNDOS);
  session.later = [];
}

export const undo = () => travel(session.earlier, session.later);
export const redo = () => travel(session.later, session.earlier);

/**
 * @param {State[]} from
 * @param {State[]} to
 */
function travel(from, to) {
  const state = from.pop();
  if (!state) return;
  if (session.source) to.push({ source: session.source, work: state.work && session.work });
  session.work = state.work ?? session.work;
  last.cause = "";
  keep(state.source);
}

/**
 * Makes this the scenario with no step in the history, and writes the address.
 * @param {Source | null} source
 */
export async function keep(source) {
  session.source = source;
  save();
  const { pinned } = session.work;
  const fragment = source && (pinned || !isSame(source, served)) ? await toFragment(source, pinned) : "";
  if (session.source !== source || session.work.pinned !== pinned) return;
  session.fragment = fragment;
  save();
  history.replaceState(null, "", fragment || location.pathname);
}
