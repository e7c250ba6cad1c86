// The form that adds an event.
/** @import { Edit, Outline } from "./types" */
import { filledIn, find } from "./dom.js";

const dialog = find("#event-dialog", HTMLDialogElement);
const form = find("#event-form", HTMLFormElement);
const input = (/** @type {string} */ name) => find(`#event-form [name=${name}]`, HTMLInputElement);
const select = (/** @type {string} */ name) => find(`#event-form [name=${name}]`, HTMLSelectElement);

select("action").addEventListener("change", showFields);

/** A fieldset's name lists the actions that need its fields. */
function showFields() {
  form.querySelectorAll("fieldset").forEach((fields) => (fields.disabled = !fields.name.split(" ").includes(select("action").value)));
}

/**
 * @param {string} moment
 * @param {NonNullable<Outline["form"]>} scenario
 * @param {(edits: Edit[]) => void} add
 */
export function askForEvent(moment, { controls, groups, next_event }, add) {
  const settings = controls.filter((control) => control.can_change_mid_run);
  const showValue = () => (input("value").value = settings[select("path").selectedIndex]?.value ?? "");
  form.reset();
  input("at").value = moment;
  select("group").replaceChildren(...groups.map((group) => new Option(group, group)));
  select("path").replaceChildren(...settings.map(({ label, path }) => new Option(label, path)));
  select("path").onchange = showValue;
  showValue();
  showFields();
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    add(Object.entries(keys()).flatMap(([key, value]) => (value ? [{ path: `event.${next_event}.${key}`, value }] : [])));
  };
  dialog.showModal();
}

/** @returns {Record<string, string | undefined>} The event's settings by path, each as after `--set`. */
function keys() {
  const { at, action, path, value, lasts, pods, broker, how, ...names } = filledIn(form);
  const [group, partition] = [names.group, names.partition?.trim()].map((name) => JSON.stringify(name));
  switch (action) {
    case "set": return { at, [`set.${path}`]: value, lasts };
    case "crash": return { at, "crash.group": group, "crash.consumers": pods, "crash.down_for": lasts };
    case "stuck": return { at, [`set.group.${group}.stuck_on`]: `[${partition}]`, lasts };
    case "pass": return { at, reset: `{ group = ${group}, to = "+1", partitions = [${partition}] }` };
    case "skip": return { at, reset: `{ group = ${group}, to = "latest" }` };
    case "fail": return { at, "fail.brokers": `[${broker}]`, "fail.how": how, "fail.down_for": lasts };
    default: return { at, "deploy.group": group };
  }
}
