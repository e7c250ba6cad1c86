// The form that imports a paste or files. A paste or a drop anywhere on the page opens that form.
/** @import { Flags, Imported, Table } from "./types" */
import { ask, Refusal } from "./ask.js";
import { button, filledIn, find, make, mistakeItem, paragraph, part, table, toBase64 } from "./dom.js";
import { save, session } from "./session.js";

/** In base64, this fits in the largest request. */
const MOST_BYTES = 20e6;

const dialog = find("#import-dialog", HTMLDialogElement);
const form = find("#import-form", HTMLFormElement);
const pasted = find("[name=pasted]", HTMLTextAreaElement);
const chooser = find("#chooser", HTMLInputElement);
const submit = find("[name=submit]", HTMLButtonElement);
let current = new AbortController();
/** @type {File[]} */
let files = [];
/** @type {{ fields: Flags, files: File[] } | null} What the form held when it was last closed, by an import or by Cancel. */
let last = null;

/** @param {(imported: Imported) => void} open */
export function onImport(open) {
  pasted.value = session.pasted;
  pasted.addEventListener("input", showInput);
  button("paste").addEventListener("click", () => dialog.showModal());
  button("bring-back").addEventListener("click", bringBack);
  chooser.addEventListener("change", () => addFiles(chooser.files));
  dialog.addEventListener("close", putAside);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    importAll(open);
  });
  document.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text");
    if (!text || document.activeElement?.matches("textarea, input:not([type=range], [type=checkbox], [type=file])")) return;
    event.preventDefault();
    pasted.value += (pasted.value ? "\n" : "") + text;
    showInput();
    dialog.showModal();
  });
  document.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    addFiles(event.dataTransfer.files);
    dialog.showModal();
  });
}

/**
 * Snapshots are often pasted one at a time, each with no line end after it.
 * @param {HTMLTextAreaElement} field
 */
export function keepPastesApart(field) {
  field.addEventListener("paste", (event) => {
    const isAtTheEnd = field.selectionStart === field.value.length;
    if (isAtTheEnd && /[^\n]$/.test(field.value) && event.clipboardData?.getData("text").includes("\n")) field.value += "\n";
  });
}

/** @param {FileList | null} more */
function addFiles(more) {
  files.push(...(more ?? []));
  chooser.value = "";
  showInput();
}

function showInput() {
  const item = (/** @type {File} */ file) => {
    const remove = () => {
      files = files.filter((other) => other !== file);
      showInput();
    };
    return make("li", {}, `${file.name} `, make("button", { type: "button", ariaLabel: `Remove ${file.name}`, onclick: remove }, "Remove"));
  };
  part("files").replaceChildren(...files.map(item));
  button("bring-back").hidden = last === null || files.length > 0 || pasted.value !== "";
  clearAnswer();
  session.pasted = pasted.value;
  save();
}

function clearAnswer() {
  for (const id of ["import-mistakes", "groups"]) part(id).replaceChildren();
  form.querySelector(".asked")?.remove();
  form.querySelectorAll("[aria-invalid]").forEach((field) => (field.ariaInvalid = null));
}

function putAside() {
  current.abort();
  if (files.length || pasted.value) last = { fields: filledIn(form), files };
  files = [];
  form.reset();
  find("#flags", HTMLDetailsElement).open = false;
  showInput();
}

function bringBack() {
  for (const [name, value] of Object.entries(last?.fields ?? {})) {
    Object.assign(form.elements.namedItem(name) ?? {}, { value, checked: true });
    if (name !== "pasted") find("#flags", HTMLDetailsElement).open = true;
  }
  files = last?.files ?? [];
  showInput();
}

/**
 * @param {(imported: Imported) => void} open
 * @param {Flags} chosen
 */
async function importAll(open, chosen = {}) {
  current = new AbortController();
  const { signal } = current;
  submit.disabled = true;
  submit.textContent = "Importing…";
  clearAnswer();
  try {
    const answer = await ask("import", await request(chosen), signal);
    if ("groups" in answer) return showGroups(answer.groups, answer.notes, (group) => importAll(open, { group }));
    open(answer);
    dialog.close();
  } catch (error) {
    if (!signal.aborted) showTrouble(error);
  } finally {
    submit.disabled = false;
    submit.textContent = "Import";
  }
}

/** @param {Flags} chosen */
async function request(chosen) {
  const { pasted: text, ...flags } = filledIn(form);
  const all = text?.trim() ? [...files, new File([text], "the paste")] : files;
  if (all.reduce((size, file) => size + file.size, 0) > MOST_BYTES) {
    throw new Error(`The page takes up to ${MOST_BYTES / 1e6} MB. Give larger files to lagsim import.`);
  }
  return {
    files: await Promise.all(all.map(async (file) => ({ name: file.name, base64: file.size ? await toBase64(file) : "" }))),
    flags: { ...flags, ...chosen },
  };
}

/**
 * @param {Table} groups
 * @param {string[]} notes
 * @param {(group: string) => void} choose
 */
function showGroups(groups, notes, choose) {
  const shown = table(groups);
  shown.querySelectorAll("td:first-child").forEach((cell) => {
    const group = cell.textContent;
    cell.replaceChildren(make("button", { type: "button", onclick: () => choose(group) }, group));
  });
  part("groups").replaceChildren(make("h3", {}, "Choose a group. The most urgent is first."), shown, ...notes.map((note) => paragraph(note, "soft")));
  part("groups").scrollIntoView();
}

/**
 * A message names the flag that it asks for, and that flag's field is marked, with the message under it.
 * @param {unknown} error
 */
function showTrouble(error) {
  const text = error instanceof Error ? error.message : String(error);
  part("import-mistakes").replaceChildren(...(error instanceof Refusal ? error.mistakes.map(mistakeItem) : [make("li", {}, text)]));
  const fields = [...text.matchAll(/--([a-z]+)/g)].flatMap(([, flag]) => [...form.querySelectorAll(`#flags [name=${flag}]`)]);
  fields.forEach((field) => (field.ariaInvalid = "true"));
  const [first] = fields;
  if (first instanceof HTMLElement) {
    find("#flags", HTMLDetailsElement).open = true;
    first.after(make("small", { className: "bad asked" }, text));
    first.focus();
  } else {
    part("import-mistakes").scrollIntoView({ block: "center" });
  }
}
