// The scenario's text, with its mistakes marked at their lines.
/** @import { Mistake } from "./types" */
import { find, make, mistakeItem, part } from "./dom.js";

const text = find("#text", HTMLTextAreaElement);
const lines = part("lines");

/**
 * The browser's own history spans every field of the page, so the editor's keys go to the scenario's history instead.
 * @param {(text: string, line: number) => void} typed
 * @param {(isRedo: boolean) => void} travel
 */
export function onTyping(typed, travel) {
  text.addEventListener("input", () => {
    copyLines();
    typed(text.value, text.value.slice(0, text.selectionStart).split("\n").length);
  });
  text.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || event.altKey || !["z", "y"].includes(key)) return;
    event.preventDefault();
    travel(key === "y" || event.shiftKey);
  });
}

function copyLines() {
  const copy = new DocumentFragment();
  text.value.split("\n").forEach((line) => copy.append(make("div", {}, line)));
  lines.replaceChildren(copy);
}

/**
 * The editor scrolls to the first line that has changed.
 * @param {string} content
 */
export function showText(content) {
  if (text.value === content) return;
  const before = text.value.split("\n");
  const same = content.split("").findIndex((letter, index) => letter !== text.value[index]);
  text.value = content;
  if (same >= 0) text.setSelectionRange(same, same);
  copyLines();
  reveal(content.split("\n").findIndex((line, index) => line !== before[index]) + 1);
}

/**
 * Only the editor scrolls, and not the page.
 * @param {number} line
 */
function reveal(line) {
  const editor = part("editor");
  const top = (lines.children[line - 1]?.getBoundingClientRect().top ?? NaN) - editor.getBoundingClientRect().top;
  if (top < 0 || top > editor.clientHeight - 60) editor.scrollTop += top - editor.clientHeight / 3;
}

/** @param {number} line */
function goTo(line) {
  const start = text.value.split("\n").slice(0, line - 1).reduce((length, one) => length + one.length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start);
  reveal(line);
}

/** @param {Mistake[]} mistakes */
export function showMistakes(mistakes) {
  lines.querySelectorAll(".wrong").forEach((line) => line.classList.remove("wrong"));
  text.ariaInvalid = String(mistakes.length > 0);
  const items = mistakes.map((mistake) => {
    const { line } = mistake;
    const item = mistakeItem(mistake);
    if (line !== null) {
      lines.children[line - 1]?.classList.add("wrong");
      item.prepend(make("button", { onclick: () => goTo(line) }, `Line ${line}`));
    }
    return item;
  });
  part("mistakes").replaceChildren(...items);
}
