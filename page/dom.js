// Elements are made from nodes and plain text, and never from markup, so users' text stays text.
/** @import { Mistake, Table } from "./types" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(selector, kind) {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

export const part = (/** @type {string} */ id) => find(`#${id}`, HTMLElement);
export const button = (/** @type {string} */ id) => find(`#${id}`, HTMLButtonElement);

/**
 * Words in backquotes become code.
 * @param {string} text
 */
export function prose(text) {
  return text.split("`").map((words, index) => (index % 2 ? make("code", {}, words) : words));
}

export const paragraph = (/** @type {string} */ text, className = "") => make("p", { className }, ...prose(text));

/** @param {Table} content */
export function table({ head, rows, words }) {
  const row = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ cells) =>
    make("tr", {}, ...cells.map((cell, index) => make(tag, { className: index < words ? "" : "number", title: head[index] }, cell)));
  const body = make("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return make("div", { className: "scroll" }, make("table", { className: head.length > 4 ? "cards" : "" }, make("thead", {}, row("th", head)), body));
}

/**
 * The fields of a form that are filled in, by name.
 * @param {HTMLFormElement} form
 */
export function filledIn(form) {
  return Object.fromEntries([...new FormData(form)].flatMap(([name, value]) => (typeof value === "string" && value !== "" ? [[name, value]] : [])));
}

/** @param {Mistake} mistake */
export function mistakeItem({ what, fix }) {
  return make("li", {}, ...prose(what), make("br"), make("b", {}, "Fix: "), ...prose(fix));
}

/**
 * @param {string} name
 * @param {string} text
 * @param {string} type
 */
export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
export function toBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",").pop() ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
