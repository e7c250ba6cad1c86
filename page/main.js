// Wires the page's buttons to what they do.
/** @import { Choice, Source } from "./types" */
/** @import { Work } from "./session.js" */
import { advise, clearAdviceForms, verify } from "./advice.js";
import { ask } from "./ask.js";
import { focusControl, showFound } from "./controls.js";
import { button, download, find, make, part } from "./dom.js";
import { onTyping } from "./editor.js";
import { keepPastesApart, onImport } from "./import-dialog.js";
import { toFragment } from "./link.js";
import { clearRun } from "./results.js";
import { begin, followAddress, redo, restore, save, session, setSource, undo } from "./session.js";
import { cancel, complain, perform, say } from "./task.js";
import { addEvent, fitCharts, markStale, pin, refresh, reopen, settled, showSource, stop } from "./workbench.js";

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
      const source = await settled();
      if (source) await act(source);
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

/**
 * The scenario gets an entry of its own in the browser's history, so that Back returns to what was on show before.
 * @param {Source} source
 * @param {Partial<Work>} work
 */
function openAnother(source, work = {}) {
  history.pushState(null, "");
  begin(source, work);
  say("");
  showAnother();
}

function showAnother() {
  cancel();
  clearRun();
  clearAdviceForms();
  reopen();
  scrollTo(0, 0);
}

/** @param {boolean} isRedo */
function travel(isRedo) {
  (isRedo ? redo : undo)();
  reopen();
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
  session.work.also.push(path);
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
  const link = new URL(await toFragment(source, session.work.pinned), location.href).href;
  if (!navigator.clipboard) return say("The address of this page is the link; copy it from there.");
  await navigator.clipboard.writeText(link);
  const reach = ["127.0.0.1", "localhost"].includes(location.hostname) ? " The link opens wherever lagsim serves this port; elsewhere, send the scenario's file." : "";
  say(`The link is copied, and holds the whole scenario${session.work.pinned ? " and its pin" : ""}.${reach}`);
}

async function showAddress() {
  say("");
  await followAddress().catch((error) => {
    begin(null);
    complain(error);
  });
  showAnother();
}

function wire() {
  const refreshSoon = afterPause(refresh);
  onTyping((text, line) => {
    if (session.source) setSource({ ...session.source, text }, `typing in line ${line}`);
    markStale();
    refreshSoon();
  }, travel);
  onImport(({ source, notes }) => openAnother(source, { imported: { text: source.text, notes } }));
  variant.addEventListener("change", () => {
    if (session.source) setSource({ ...session.source, variant: variant.value });
    reopen();
  });
  on(search, "input", findSettings);
  on(button("again"), "click", refresh);
  on(button("stop"), "click", stop);
  on(button("pin"), "click", pin);
  on(button("unpin"), "click", () => pin(null));
  on(button("add-event"), "click", () => addEvent());
  on(button("advise"), "click", (source) => advise(source, showSource));
  on(part("terms"), "submit", (source) => advise(source, showSource));
  on(part("verify"), "submit", verify);
  on(button("link"), "click", copyLink);
  on(button("save-scenario"), "click", ({ name, text }) => download(`${name.replace(/\.toml$/, "")}.toml`, text, "application/toml"));
  on(button("save-report"), "click", (source) => saveResults(source, "report", "report.html", "text/html"));
  on(button("save-summary"), "click", (source) => saveResults(source, "summary", "summary.json", "application/json"));
  on(button("choose"), "click", () => {
    part("choice").hidden = !part("choice").hidden;
    part("workbench").hidden = !part("choice").hidden;
  });
  button("undo").addEventListener("click", () => travel(false));
  button("redo").addEventListener("click", () => travel(true));
  button("theme").addEventListener("click", () => setTheme(button("theme").ariaPressed !== "true"));
  systemIsDark.addEventListener("change", () => setTheme(null));
  document.querySelectorAll(".close").forEach((close) => close.addEventListener("click", () => close.closest("dialog")?.close()));
  addEventListener("resize", afterPause(fitCharts));
  addEventListener("hashchange", showAddress);
  document.querySelectorAll(".snapshots").forEach((field) => field instanceof HTMLTextAreaElement && keepPastesApart(field));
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
