// The form that adds an event.
/** @import { Edit, Outline } from "./types" */
import { find } from "./dom.js";

const dialog = find("#event-dialog", HTMLDialogElement);
const form = find("#event-form", HTMLFormElement);
const input = (/** @type {string} */ name) => find(`#event-form [name=${name}]`, HTMLInputElement);
const select = (/** @type {string} */ name) => find(`#event-form [name=${name}]`, HTMLSelectElement);
const fieldset = (/** @type {string} */ name) => find(`#event-form [name=${name}]`, HTMLFieldSetElement);

select("action").addEventListener("change", () => {
  fieldset("change").disabled = select("action").value !== "set";
  fieldset("target").disabled = select("action").value === "set";
});

/**
 * @param {string} moment
 * @param {NonNullable<Outline["form"]>} scenario
 * @param {(edits: Edit[]) => void} add
 */
export function askForEvent(moment, { controls, groups, next_event }, add) {
  const settings = controls.filter((control) => control.can_change_mid_run);
  const showValue = () => (input("value").value = settings[select("path").selectedIndex]?.value ?? "");
  input("at").value = moment;
  select("group").replaceChildren(...groups.map((group) => new Option(group, group)));
  select("path").replaceChildren(...settings.map(({ label, path }) => new Option(label, path)));
  select("path").onchange = showValue;
  showValue();
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    add(Object.entries(keys()).map(([key, value]) => ({ path: `event.${next_event}.${key}`, value })));
  };
  dialog.showModal();
}

/** @returns {Record<string, string>} */
function keys() {
  const at = input("at").value;
  const action = select("action").value;
  const group = JSON.stringify(select("group").value);
  const lasts = input("lasts").value.trim();
  if (action === "set") return { at, [`set.${select("path").value}`]: input("value").value, ...(lasts ? { lasts } : {}) };
  if (action === "reset") return { at, reset: `{ group = ${group}, to = "latest" }` };
  return { at, [action]: `{ group = ${group} }` };
}
