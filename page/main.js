// Wires the page's buttons to what they do.
/** @import { Choice, Source } from "./types" */
import { ask } from "./ask.js";
import { focusControl, showFound } from "./controls.js";
import { button, download, find, make, part } from "./dom.js";
import { onTyping } from "./editor.js";
import { onImport } from "./import-dialog.js";
import { toFragment } from "./link.js";
import { clearRun } from "./results.js";
import { followAddress, restore, save, session, setSource, undo } from "./session.js";
import { complain, perform, say } from "./task.js";
import { addEvent, advise, fitCharts, markStale, open, pin, refresh, stop } from "./workbench.js";

/** The text is read once typing has paused for this long. */
const PAUSE_MS = 150;

const search = find("#search", HTMLInputElement);
const variant = find("#variant", HTMLSelectElement);
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/**
 * @param {HTMLElement} element
 * @param {string} type
 * @param {(source: Source) => unknown} act
 */
function on(element, type, act) {
  element.addEventListener(type, async (event) => {
    event.preventDefault();
    try {
      if (session.source) await act(session.source);
    } catch (error) {
      complain(error);
    }
  });
}

/** @param {() => unknown} act */
function afterPause(act) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, PAUSE_MS);
  };
}

/** @param {Source} source */
function openAnother(source) {
  session.also = [];
  session.pin = null;
  clearRun();
  open(source);
  scrollTo(0, 0);
}

/** @param {Choice[]} choices */
function showChoices(choices) {
  const item = (/** @type {Choice} */ { source, title, description }) => {
    const lines = [make("b", {}, title), make("code", {}, source.name), make("small", {}, description ?? "")];
    return make("li", {}, make("button", { onclick: () => openAnother(source) }, ...lines));
  };
  part("choices").replaceChildren(...choices.map(item));
}

function showTheme() {
  const isDark = session.isDark ?? systemIsDark.matches;
  document.documentElement.classList.toggle("dark", isDark);
  button("theme").ariaPressed = String(isDark);
}

/** @param {boolean | null} isDark */
function setTheme(isDark) {
  session.isDark = isDark;
  save();
  showTheme();
  refresh();
}

/** @param {Source} source */
async function findSettings(source) {
  const words = search.value;
  if (!words.trim()) return part("found").replaceChildren();
  const found = await ask("search", { source, words });
  if (words === search.value) showFound(found, addControl);
}

/** @param {string} path */
async function addControl(path) {
  session.also.push(path);
  save();
  search.value = "";
  part("found").replaceChildren();
  await refresh();
  focusControl(path);
}

/**
 * @param {Source} source
 * @param {"report" | "summary"} kind
 * @param {string} file
 * @param {string} type
 */
async function saveResults(source, kind, file, type) {
  const text = await perform("Running…", kind, { source });
  if (text === null) return;
  download(file, text, type);
  say(`${file} is downloaded.`);
}

/** @param {Source} source */
async function copyLink(source) {
  const link = new URL(await toFragment(source), location.href).href;
  if (!navigator.clipboard) return say("The address of this page is the link; copy it from there.");
  await navigator.clipboard.writeText(link);
  const reach = ["127.0.0.1", "localhost"].includes(location.hostname) ? " It opens wherever lagsim serves this port; elsewhere, send the scenario's file." : "";
  say(`The link is copied, and holds the whole scenario.${reach}`);
}

async function showAddress() {
  say("");
  await followAddress().catch((error) => {
    setSource(null);
    complain(error);
  });
  refresh();
}

function wire() {
  const refreshSoon = afterPause(refresh);
  const at = find("#advise-at input", HTMLInputElement);
  onTyping((text) => {
    if (session.source) setSource({ ...session.source, text }, "typing");
    markStale();
    refreshSoon();
  });
  onImport(({ source, notes }) => {
    session.imported = { text: source.text, notes };
    openAnother(source);
  });
  on(variant, "change", (source) => open({ ...source, variant: variant.value }));
  on(search, "input", findSettings);
  on(button("again"), "click", refresh);
  on(button("stop"), "click", stop);
  on(button("pin"), "click", () => pin(true));
  on(button("unpin"), "click", () => pin(false));
  on(button("add-event"), "click", () => addEvent());
  on(button("advise"), "click", (source) => advise(source, (at.value = "")));
  on(part("advise-at"), "submit", (source) => advise(source, at.value));
  on(button("link"), "click", copyLink);
  on(button("save-scenario"), "click", ({ name, text }) => download(`${name.replace(/\.toml$/, "")}.toml`, text, "application/toml"));
  on(button("save-report"), "click", (source) => saveResults(source, "report", "report.html", "text/html"));
  on(button("save-summary"), "click", (source) => saveResults(source, "summary", "summary.json", "application/json"));
  on(button("choose"), "click", () => {
    part("choice").hidden = !part("choice").hidden;
    part("workbench").hidden = !part("choice").hidden;
  });
  button("undo").addEventListener("click", () => {
    undo();
    refresh();
  });
  button("theme").addEventListener("click", () => setTheme(button("theme").ariaPressed !== "true"));
  systemIsDark.addEventListener("change", () => setTheme(null));
  document.querySelectorAll(".close").forEach((close) => close.addEventListener("click", () => close.closest("dialog")?.close()));
  addEventListener("resize", afterPause(fitCharts));
  addEventListener("hashchange", showAddress);
}

try {
  const { served, built_ins } = await ask("start", {});
  restore(served?.source ?? null);
  showTheme();
  showChoices(served ? [served, ...built_ins] : built_ins);
  wire();
  await showAddress();
} catch (error) {
  complain(error);
}
