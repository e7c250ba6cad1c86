// Keeps the text, the controls and the results in step with the session's scenario.
/** @import { Edit, Mistake, Outline, Run, Source } from "./types" */
import { ask, Refusal } from "./ask.js";
import { showControls } from "./controls.js";
import { button, find, part } from "./dom.js";
import { showMistakes, showText } from "./editor.js";
import { askForEvent } from "./event-dialog.js";
import { showAdvice, showRun } from "./results.js";
import { isSame, save, session, setSource } from "./session.js";
import { cancel, complain, perform, say } from "./task.js";

/** The size of text that charts are drawn for. */
const CHART_FONT_PX = 15;

/** @type {Edit[]} Those that are not yet in the text. */
let pending = [];
/** @type {Promise<void> | null} */
let reading = null;
let isReadAgain = false;
/** @type {Outline["form"]} */
let form = null;
/** @type {Run | null} Null while the results on show are not those of the scenario. */
let latest = null;
let drawnAt = 0;

/** @param {Run | null} run */
function setLatest(run) {
  latest = run;
  part("workbench").classList.toggle("stale", run === null);
  for (const id of ["pin", "add-event", "advise", "save-report", "save-summary"]) button(id).disabled = run === null;
  button("again").hidden = true;
}

export function markStale() {
  cancel();
  setLatest(null);
}

/** Shows the session's scenario, and runs it. It resolves once the controls are up to date. */
export function refresh() {
  markStale();
  showSource();
  isReadAgain = true;
  reading ??= read().catch(fail).finally(() => (reading = null));
  return reading;
}

/** @param {Edit[]} edits */
export function change(edits) {
  pending.push(...edits);
  refresh();
}

/** @param {Source} source */
export function open(source) {
  pending = [];
  setSource(source);
  refresh();
}

function showSource() {
  const { source, earlier, advised, pin } = session;
  part("choice").hidden = source !== null;
  part("workbench").hidden = source === null;
  button("undo").disabled = earlier.length === 0;
  button("link").disabled = source === null;
  button("unpin").hidden = pin === null;
  part("name").textContent = source?.name ?? "";
  if (!source) return;
  showText(source.text);
  const advisedOn = advised ? [advised.on, ...advised.advice.remedies.map((remedy) => remedy.source)] : [];
  part("advice").hidden = !advisedOn.some((one) => isSame(one, source));
  if (advised) showAdvice(advised.advice, source, applyRemedy);
}

/** One request at a time, so that each edit is made to the text that the last one left. */
async function read() {
  while (isReadAgain && session.source) {
    isReadAgain = false;
    const { source, also } = session;
    const edits = [...pending];
    const outline = await ask("outline", { source, edits, also });
    if (session.source !== source) continue;
    pending.splice(0, edits.length);
    if (edits.length) setSource({ ...source, text: outline.text }, edits[0]?.path);
    showSource();
    if (!isReadAgain) showOutline(outline);
  }
}

/** @param {Outline} outline */
function showOutline(outline) {
  form = outline.form;
  find("#controls", HTMLFieldSetElement).disabled = form === null;
  if (form) {
    const variant = find("#variant", HTMLSelectElement);
    variant.replaceChildren(...form.variants.map((name) => new Option(name, name)));
    variant.value = session.source?.variant ?? "";
    showControls(form.controls, (edit) => change([edit]));
  }
  showTrouble(outline.mistakes);
  if (outline.mistakes.length === 0) run().catch(fail);
}

/** @param {Mistake[]} mistakes */
function showTrouble(mistakes) {
  showMistakes(mistakes);
  const [first] = mistakes;
  if (first) say(`${first.line ? `Line ${first.line}: ` : ""}${first.what}. Nothing is run until that is mended.`, "bad");
}

/** @param {unknown} error */
function fail(error) {
  pending = [];
  if (error instanceof Refusal) return showTrouble(error.mistakes);
  complain(error);
  button("again").hidden = false;
}

function chartWidth() {
  const font = parseFloat(getComputedStyle(document.documentElement).fontSize);
  return Math.round((part("verdict").clientWidth * CHART_FONT_PX) / font);
}

async function run() {
  const { source, pin, imported } = session;
  if (!source) return;
  const began = performance.now();
  const is_dark = document.documentElement.classList.contains("dark");
  drawnAt = chartWidth();
  const result = await perform("Running…", "run", { source, pin, is_dark, width: drawnAt });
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

/** @param {boolean} isPinned */
export function pin(isPinned) {
  session.pin = isPinned ? (latest?.pin ?? null) : null;
  save();
  refresh();
}

/** @param {string} moment */
export function addEvent(moment = latest?.lag.moments[Math.floor(latest.lag.moments.length / 10)] ?? "1m") {
  if (form) askForEvent(moment, form, change);
}

/**
 * @param {Source} source
 * @param {string} at
 */
export async function advise(source, at) {
  const advice = await perform("Trying remedies…", "advise", { source, at });
  if (!advice) return;
  session.advised = { on: source, advice };
  save();
  showSource();
  say("Each remedy below has been simulated.");
  part("advice-title").focus();
  part("advice").scrollIntoView();
}

/** @param {Source} source */
function applyRemedy(source) {
  session.pin ??= latest?.pin ?? null;
  open(source);
  part("variant").focus({ preventScroll: true });
  scrollTo(0, 0);
}
