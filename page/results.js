// What a run and advice show.
/** @import { Advice, Picture, Run, Source } from "./types" */
import { figure } from "./chart.js";
import { make, paragraph, part, prose, table } from "./dom.js";
import { isSame } from "./session.js";

/**
 * @param {Run} run
 * @param {string[]} importNotes
 * @param {(moment: string) => void} pick
 */
export function showRun(run, importNotes, pick) {
  const draw = (/** @type {Picture} */ picture) => figure(picture, pick);
  document.title = `${run.title} · lagsim`;
  part("answer").replaceChildren(make("h2", {}, run.verdict), ...goals(run));
  part("lag").replaceChildren(draw(run.lag));
  part("differences").replaceChildren(...differences(run));
  part("findings").replaceChildren(
    ...run.charts.map(draw),
    ...run.findings.map(({ title, evidence, setting }) =>
      make("div", { className: "card" }, make("h3", {}, ...prose(title)), paragraph(evidence + (setting ? ` Setting: \`${setting}\`` : "")))),
    ...run.tables.map(table),
    ...[...new Set([...importNotes, ...run.notes])].map((note) => paragraph(note, "soft")),
  );
  part("more-charts").replaceChildren(...run.more_charts.map(draw));
}

export function clearRun() {
  for (const id of ["answer", "lag", "differences", "findings", "more-charts"]) part(id).replaceChildren();
}

/** @param {Run} run */
function goals({ answer }) {
  if (!answer) return [];
  const items = answer.goals.map(({ is_met, text, found }) =>
    make("li", {}, make("b", { className: is_met ? "good" : "bad" }, is_met ? "✓ " : "✗ "), `${text}. ${found}`));
  return [make("p", {}, make("b", {}, `${answer.text}. `), ...prose(answer.sureness)), make("ul", {}, ...items)];
}

/** @param {Run} run */
function differences({ differences }) {
  if (!differences) return [];
  const settings = make("ul", {}, ...differences.settings.map((line) => make("li", {}, ...prose(line))));
  const chance = paragraph("Each is one run, so a small difference may be chance.", "soft");
  return [make("h2", {}, "Against the pinned run"), table(differences.figures), settings, chance];
}

/**
 * @param {Advice} advice
 * @param {Source} now
 * @param {(source: Source) => void} apply
 */
export function showAdvice({ verdict, lead, remedies, rejected, notes }, now, apply) {
  const cards = remedies.map(({ title, lines, code, source }) => {
    const isApplied = isSame(source, now);
    const action = make("button", { disabled: isApplied, ariaDescription: title, onclick: () => apply(source) }, isApplied ? "Applied" : "Apply");
    return make("div", { className: "card" }, make("h3", {}, title), ...lines.map((line) => paragraph(line)), make("pre", {}, code.join("\n")), action);
  });
  const others = make("details", { hidden: rejected.length === 0 }, make("summary", {}, `Rejected: ${rejected.length}`), ...rejected.map((why) => paragraph(why)));
  part("remedies").replaceChildren(paragraph(`${verdict}.`), paragraph(lead ?? "", "soft"), ...cards, others, ...notes.map((note) => paragraph(note, "soft")));
}
