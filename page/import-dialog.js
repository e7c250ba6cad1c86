// The form that imports a paste or files. A paste or a drop anywhere on the page opens it.
/** @import { Requests } from "./types" */
import { ask, Refusal } from "./ask.js";
import { button, find, make, mistakeItem, part, toBase64 } from "./dom.js";
import { save, session } from "./session.js";

/** In base64, this fits in the largest request. */
const MOST_BYTES = 20e6;

const dialog = find("#import-dialog", HTMLDialogElement);
const form = find("#import-form", HTMLFormElement);
const pasted = find("[name=pasted]", HTMLTextAreaElement);
const chosen = find("[name=files]", HTMLInputElement);
const submit = find("[name=submit]", HTMLButtonElement);
let current = new AbortController();

/** @param {(imported: Requests["import"][1]) => void} open */
export function onImport(open) {
  pasted.value = session.pasted;
  pasted.addEventListener("input", keepPaste);
  button("paste").addEventListener("click", () => dialog.showModal());
  dialog.addEventListener("close", () => current.abort());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    importAll(open);
  });
  document.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text");
    if (!text || document.activeElement?.matches("textarea, input[type=text], input[type=search], dialog *")) return;
    event.preventDefault();
    // Snapshots may be pasted one at a time.
    pasted.value += (pasted.value ? "\n" : "") + text;
    keepPaste();
    dialog.showModal();
  });
  document.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    chosen.files = event.dataTransfer.files;
    dialog.showModal();
  });
}

function keepPaste() {
  part("import-mistakes").replaceChildren();
  session.pasted = pasted.value;
  save();
}

/** @param {(imported: Requests["import"][1]) => void} open */
async function importAll(open) {
  current = new AbortController();
  const { signal } = current;
  submit.disabled = true;
  submit.textContent = "Importing…";
  part("import-mistakes").replaceChildren();
  try {
    open(await ask("import", await request(), signal));
    form.reset();
    keepPaste();
    dialog.close();
  } catch (error) {
    if (!signal.aborted) showTrouble(error);
  } finally {
    submit.disabled = false;
    submit.textContent = "Import";
  }
}

async function request() {
  const files = [...(chosen.files ?? [])];
  if (pasted.value.trim()) files.push(new File([pasted.value], "the paste"));
  if (files.reduce((size, file) => size + file.size, 0) > MOST_BYTES) {
    throw new Error(`The page takes up to ${MOST_BYTES / 1e6} MB. Give larger files to lagsim import.`);
  }
  const flags = [...new FormData(form)].filter(([name, value]) => value !== "" && name !== "pasted" && name !== "files");
  return {
    files: await Promise.all(files.map(async (file) => ({ name: file.name, base64: file.size ? await toBase64(file) : "" }))),
    flags: Object.fromEntries(flags.map(([name, value]) => [name, String(value)])),
  };
}

/** @param {unknown} error */
function showTrouble(error) {
  const text = error instanceof Error ? error.message : String(error);
  if (/--(?!help)/.test(text)) find("#flags", HTMLDetailsElement).open = true;
  part("import-mistakes").replaceChildren(...(error instanceof Refusal ? error.mistakes.map(mistakeItem) : [make("li", {}, text)]));
  part("import-mistakes").scrollIntoView({ block: "center" });
}
