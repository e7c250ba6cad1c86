// What a run shows.
/** @import { Picture, Run } from "./types" */
import { figure } from "./chart.js";
import { make, paragraph, part, prose, table } from "./dom.js";

/**
 * @param {Run} run
 * @param {string[]} importNotes
 * @param {(moment: string) => void} pick
 */
export function showRun(run, importNotes, pick) {
  const draw = (/** @type {Picture} */ picture) => figure(picture, pick);
  document.title = `${run.title} · lagsim`;
  const causes = run.findings.map(({ title, evidence, setting }) =>
    make("div", { className: "card" }, make("h3", {}, ...prose(title)), paragraph(evidence + (setting ? ` The setting to look at: \`${setting}\`` : ""))));
  part("answer").replaceChildren(make("h2", {}, run.verdict), ...goals(run), ...causes.slice(0, 1));
  part("lag").replaceChildren(draw(run.lag));
  part("differences").replaceChildren(...differences(run));
  part("findings").replaceChildren(
    ...causes.slice(1),
    ...[...new Set([...importNotes, ...run.notes])].map((note) => paragraph(note, "soft")),
    ...run.charts.map(draw),
    ...run.tables.map(table),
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
  const chance = paragraph("Each column is one run, so a small difference may be chance.", "soft");
  return [make("h2", {}, "Against the pinned run"), table(differences.figures), settings, chance];
}
