// A field for each setting. Fields are kept from one answer to the next, so that a drag or the focus is not lost.
/** @import { Control, Edit } from "./types" */
import { make, part, prose } from "./dom.js";

/** A longer value gets a line of its own. */
const SHORT = 9;

/** @type {Map<string, Field>} */
let fields = new Map();
let lastId = 0;

class Field {
  /**
   * @param {Control} control
   * @param {(edit: Edit) => void} change
   */
  constructor({ path, label, doc, choices }, change) {
    const id = `control-${++lastId}`;
    /** @type {string[]} */
    this.stops = [];
    /** @type {string | null} */
    this.value = null;
    const list = make("select", { id }, ...choices.map((choice) => new Option(choice)));
    const box = make("input", { id, type: "text", placeholder: "none", spellcheck: false, autocomplete: "off" });
    this.input = choices.length ? list : box;
    this.slider = make("input", { type: "range", min: "0", ariaLabel: `${label}, slider` });
    this.row = make("div", {}, this.slider, this.input);
    this.note = make("small");
    this.element = make("div", { className: "control", title: `${path}: ${doc}` }, make("label", { htmlFor: id }, label), this.row, this.note);
    this.input.addEventListener("change", () => change({ path, value: this.input.value }));
    this.slider.addEventListener("input", () => {
      this.input.value = this.stops[this.slider.valueAsNumber] ?? "";
      change({ path, value: this.input.value });
    });
  }

  /** @param {Control} control */
  show({ value, stops, note }) {
    // What the user is still typing stays.
    if (value !== this.value || document.activeElement !== this.input) this.input.value = value;
    this.value = value;
    if (!this.stops.includes(value)) this.stops = stops;
    this.slider.hidden = this.stops.length === 0;
    this.slider.max = String(this.stops.length - 1);
    this.slider.value = String(this.stops.indexOf(value));
    this.slider.ariaValueText = value;
    this.row.classList.toggle("wide", this.slider.hidden || this.stops.some((stop) => stop.length > SHORT));
    this.note.replaceChildren(...prose(note ?? ""));
  }
}

/**
 * @param {Control[]} controls
 * @param {(edit: Edit) => void} change
 */
export function showControls(controls, change) {
  const before = [...fields.keys()].join("\n");
  fields = new Map(controls.map((control) => [control.path, fields.get(control.path) ?? new Field(control, change)]));
  controls.forEach((control) => fields.get(control.path)?.show(control));
  if ([...fields.keys()].join("\n") !== before) {
    const focused = document.activeElement;
    part("controls").replaceChildren(...[...fields.values()].map((field) => field.element));
    if (focused instanceof HTMLElement) focused.focus();
  }
}

/** @param {string} path */
export function focusControl(path) {
  fields.get(path)?.input.focus();
}

/**
 * @param {Control[]} found
 * @param {(path: string) => void} choose
 */
export function showFound(found, choose) {
  const items = found.map(({ path, doc }) =>
    make("li", {}, make("button", { onclick: () => choose(path) }, make("code", {}, path), make("small", {}, ...prose(doc)))));
  part("found").replaceChildren(...(items.length ? items : [make("li", { className: "soft" }, "No setting has those words.")]));
}
