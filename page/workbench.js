// Keeps the text, the controls and the results in step with the session's scenario.
/** @import { Edit, Mistake, Outline, Pin, Run, Source } from "./types" */
import { showAdvice } from "./advice.js";
import { ask, Refusal } from "./ask.js";
import { chartWidth } from "./chart.js";
import { showControls } from "./controls.js";
import { button, find, part } from "./dom.js";
import { showMistakes, showText } from "./editor.js";
import { askForEvent } from "./event-dialog.js";
import { showRun } from "./results.js";
import { isSame, keep, session, setSource } from "./session.js";
import { cancel, complain, perform, say } from "./task.js";

/** @type {Edit[]} The edits that are not yet in the text. */
let pending = [];
/** @type {Promise<void> | null} */
let reading = null;
let isReadAgain = false;
/** @type {Outline["form"]} */
let form = null;
/** @type {Run | null} Null while the results on show are not those of the scenario. */
let latest = null;
/** @type {{ source: Source, pin: Pin }[]} The results of the last run and of the pinned one, so that pinning needs no run. */
let results = [];
let drawnAt = 0;

/** @param {Run | null} run */
function setLatest(run) {
  latest = run;
  part("workbench").classList.toggle("stale", run === null);
  button("again").hidden = true;
}

export function markStale() {
  cancel("run");
  setLatest(null);
}

/** Shows the session's scenario, and runs it. The promise resolves once the controls are up to date. */
export function refresh() {
  markStale();
  showSource();
  isReadAgain = true;
  reading ??= read().catch(fail).finally(() => (reading = null));
  return reading;
}

/** The scenario, once each edit is in its text. A click that ends the typing of a value acts on that value. */
export async function settled() {
  await reading;
  return session.source;
}

/** @param {Edit[]} edits */
export function change(edits) {
  pending.push(...edits);
  refresh();
}

/** Shows a scenario that has taken the place of the one that was being edited. */
export function reopen() {
  pending = [];
  form = null;
  refresh();
}

export function showSource() {
  const { source, earlier, later, work } = session;
  part("choice").hidden = source !== null;
  part("workbench").hidden = source === null;
  button("undo").disabled = earlier.length === 0;
  button("redo").disabled = later.length === 0;
  button("link").disabled = source === null;
  button("unpin").hidden = work.pinned === null;
  part("name").textContent = source?.name ?? "";
  if (!source) return;
  showText(source.text);
  showAdvice(applyRemedy);
}

/** One request at a time, so that each edit is made to the text that the last one left. */
async function read() {
  while (isReadAgain && session.source) {
    isReadAgain = false;
    const { source } = session;
    const edits = [...pending];
    const outline = await ask("outline", { source, edits, also: session.work.also });
    if (session.source !== source) continue;
    pending.splice(0, edits.length);
    if (edits.length) setSource({ ...source, text: outline.text }, edits[0]?.path);
    if (outline.form && !outline.form.variants.includes(source.variant)) followRename(outline.text, outline.form.variants);
    showSource();
    if (!isReadAgain) showOutline(outline);
  }
}

/**
 * The chosen variant is gone from the text. If one variant is new, the chosen variant was renamed to it.
 * @param {string} text
 * @param {string[]} variants
 */
function followRename(text, variants) {
  const added = variants.filter((name) => form && !form.variants.includes(name));
  if (session.source) keep({ ...session.source, text, variant: (added.length === 1 && added[0]) || "baseline" });
  isReadAgain = true;
}

/** @param {Outline} outline */
function showOutline(outline) {
  form = outline.form ?? form;
  find("#controls", HTMLFieldSetElement).disabled = outline.form === null;
  if (outline.form) {
    const variant = find("#variant", HTMLSelectElement);
    variant.replaceChildren(...outline.form.variants.map((name) => new Option(name, name)));
    variant.value = session.source?.variant ?? "";
    showControls(outline.form.controls, (edit) => change([edit]));
  }
  showTrouble(outline.mistakes);
  if (outline.mistakes.length === 0) run().catch(fail);
}

/** @param {Mistake[]} mistakes */
function showTrouble(mistakes) {
  showMistakes(mistakes);
  const [first] = mistakes;
  for (const id of ["pin", "add-event", "advise", "save-report", "save-summary"]) button(id).disabled = first !== undefined;
  if (first) say(`${first.line ? `Line ${first.line}: ` : ""}${first.what}. Nothing is run until that is mended.`, "bad");
}

/** @param {unknown} error */
function fail(error) {
  pending = [];
  if (error instanceof Refusal) return showTrouble(error.mistakes);
  complain(error);
  button("again").hidden = false;
}

/**
 * Gives null if the run is cancelled.
 * @param {Source} source
 * @param {Pin | null} pin
 */
async function simulate(source, pin) {
  const is_dark = document.documentElement.classList.contains("dark");
  const result = await perform("Running…", "run", { source, pin, is_dark, width: (drawnAt = chartWidth()) });
  if (result) results = [{ source, pin: result.pin }, ...results.filter((one) => isSame(one.source, session.work.pinned)).slice(0, 1)];
  return result;
}

/**
 * The pinned scenario's results. A pin that cannot be run, as from a link, is taken off.
 * @param {Source} pinned
 */
async function resultsOf(pinned) {
  try {
    return results.find((one) => isSame(one.source, pinned))?.pin ?? (await simulate(pinned, null))?.pin;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await pin(null);
    complain(new Error(`The pin is taken off, since the pinned scenario has a mistake: ${error.message}`));
  }
}

async function run() {
  const { source, work: { pinned, imported } } = session;
  if (!source) return;
  const began = performance.now();
  const before = pinned && (await resultsOf(pinned));
  const result = before !== undefined && session.source === source && (await simulate(source, before));
  if (!result) return;
  showRun(result, imported?.text === source.text ? imported.notes : [], addEvent);
  setLatest(result);
  const seconds = ((performance.now() - began) / 1000).toFixed(2);
  const isOutOfSight = part("answer").getBoundingClientRect().top < 0;
  say(isOutOfSight ? `${result.verdict}.` : `${result.title}: ${result.setup}, in ${seconds} s.`);
}

/** Charts are drawn for their width, so they are drawn again if that has changed much. */
export function fitCharts() {
  if (latest && !part("workbench").hidden && Math.abs(chartWidth() / drawnAt - 1) > 0.2) refresh();
}

export function stop() {
  cancel();
  say("Stopped.");
  button("again").hidden = latest !== null;
}

/** @param {Source | null} pinned */
export function pin(pinned) {
  session.work.pinned = pinned;
  keep(session.source);
  return refresh();
}

/** @param {string} moment */
export function addEvent(moment = latest?.lag.moments[Math.floor(latest.lag.moments.length / 10)] ?? "1m") {
  if (form) askForEvent(moment, form, change);
}

/**
 * @param {Source} source
 * @param {Source} before
 */
function applyRemedy(source, before) {
  session.work.pinned = before;
  setSource(source);
  reopen();
  part("variant").focus({ preventScroll: true });
  scrollTo(0, 0);
}
