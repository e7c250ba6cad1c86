// Playbooks for the scenario, and the check of one playbook against new snapshots.
/** @import { Advice, Source, Step } from "./types" */
import { chartWidth, themed } from "./chart.js";
import { filledIn, find, make, paragraph, part, table } from "./dom.js";
import { isSame, save, session } from "./session.js";
import { complain, perform, say } from "./task.js";

const terms = find("#terms", HTMLFormElement);
const playbook = find("#verify select", HTMLSelectElement);
const snapshots = find("#verify textarea", HTMLTextAreaElement);
/** @type {Advice | null} */
let onShow = null;

/** The advice, if that is about this text or about the text before one of its playbooks was applied. */
function current() {
  const { source, work: { advised } } = session;
  const sources = advised ? [advised.on, advised.askedFrom, ...advised.advice.remedies.map((remedy) => remedy.source)] : [];
  return sources.some((one) => isSame(one, source)) ? advised : null;
}

export function clearAdviceForms() {
  terms.reset();
  snapshots.value = "";
}

/**
 * @param {Source} now
 * @param {() => void} show
 */
export async function advise(now, show) {
  const { work } = session;
  const source = current()?.on ?? now;
  const advice = await perform("Trying remedies…", "advise", { source, terms: filledIn(terms), width: chartWidth() });
  if (!advice) return;
  work.advised = { on: source, askedFrom: now, advice };
  save();
  show();
  if (!current()) return say("The scenario changed while advice was sought. Undo the change to see that advice, or press Advise again.");
  say("Each playbook below has been simulated.");
  part("advice-title").focus();
  part("advice").scrollIntoView();
}

/** @param {(source: Source, before: Source) => void} apply */
export function showAdvice(apply) {
  const advised = current();
  part("advice").hidden = advised === null;
  if (!advised) return;
  const { verdict, lead, remedies, rejected, notes, chart } = advised.advice;
  if (advised.advice !== onShow) {
    onShow = advised.advice;
    const cards = remedies.map(({ title, steps, source }, nth) => {
      const action = make("button", { className: "apply", ariaDescription: title, onclick: () => apply(source, advised.on) });
      return make("details", { className: "card", open: nth === 0 }, make("summary", {}, title), ...steps.flatMap(step), action);
    });
    const others = make("details", { hidden: rejected.length === 0 }, make("summary", {}, `Tried and rejected: ${rejected.length}`), ...rejected.map((why) => paragraph(why)));
    const footnotes = notes.map((note) => paragraph(note, "soft"));
    part("remedies").replaceChildren(paragraph(`${verdict}.`), paragraph(lead ?? "", "soft"), ...themed(chart), ...cards, others, ...footnotes);
    playbook.replaceChildren(...remedies.map(({ title }) => new Option(title)));
    part("verify").hidden = remedies.length === 0;
    part("verified").replaceChildren();
  }
  part("remedies").querySelectorAll(".apply").forEach((action, nth) => {
    const isApplied = isSame(remedies[nth]?.source ?? null, session.source);
    action.textContent = isApplied ? "Applied" : "Apply";
    action.toggleAttribute("disabled", isApplied);
    if (isApplied) playbook.selectedIndex = nth;
  });
}

/** @param {Step} step */
function step({ title, pieces }) {
  const parts = pieces.map((piece) => (piece.kind === "text" ? paragraph(piece.it) : piece.kind === "table" ? table(piece.it) : lines(piece.it.join("\n"))));
  return [make("h3", {}, title), ...parts];
}

/** @param {string} text */
function lines(text) {
  const code = make("pre", {}, text);
  const copy = () => {
    getSelection()?.selectAllChildren(code);
    // Only a page from 127.0.0.1 or over HTTPS may write to the clipboard.
    if (!navigator.clipboard) return say("The lines are selected; copy them with your keyboard.");
    navigator.clipboard.writeText(text).then(() => say("The lines are copied."), complain);
  };
  return make("div", { className: "lines" }, code, make("button", { onclick: copy }, "Copy"));
}

export async function verify() {
  const source = current()?.advice.remedies[playbook.selectedIndex]?.source;
  part("verified").replaceChildren();
  const found = source && (await perform("Checking…", "verify", { source, text: snapshots.value, width: chartWidth() }));
  if (!found) return;
  const verdict = make("h3", { className: found.is_on_track ? "good" : "bad" }, found.verdict);
  part("verified").replaceChildren(verdict, ...found.notes.map((note) => paragraph(note)), ...themed(found.chart));
  say("");
}
