// DOM construction. Users' text enters the page only as text nodes and property values, never as markup.

const CONTROL_CHARACTERS = /[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export const replaceControlCharacters = (text) => text.replace(CONTROL_CHARACTERS, "\ufffd");

/** Flatten `children` to nodes and strings, dropping falsy ones so that `condition && node` can be passed. */
const toNodes = (children) =>
  children.flat(Infinity).filter(Boolean).map((child) => (typeof child === "string" ? replaceControlCharacters(child) : child));

/** Create an element from a selector such as `"button.primary"`, optional DOM properties, and children. */
export function createElement(selector, ...children) {
  const [tag, ...classNames] = selector.split(".");
  const element = document.createElement(tag);
  if (classNames.length) element.className = classNames.filter(Boolean).join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...toNodes(children));
  return element;
}

export const setChildren = (element, ...children) => element.replaceChildren(...toNodes(children));

/** Let a line break after each underscore of `text`, rather than inside a word. */
export const addWordBreaks = (text) => text.split(/(?<=_)/).map((part, index) => [index > 0 && createElement("wbr"), part]);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const createKeyHint = (key) => createElement("kbd", { ariaHidden: "true" }, key);

export const createAlert = (level, ...children) =>
  createElement(`p.alert.${level}`, { role: level === "error" ? "alert" : "status" }, children);

export const isTextInput = (element) => element.matches("input:not([type=checkbox]), textarea, select");

/** Show a modal dialog, and resolve to the form's values, or to null if it is cancelled. */
export function showDialog(title, body, submitLabel) {
  const form = createElement("form", { method: "dialog" },
    createElement("h2", title), body, createElement("button.primary", { value: "submit" }, submitLabel));
  const dialog = createElement("dialog", { ariaLabel: title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "submit" ? Object.fromEntries(new FormData(form)) : null);
    };
  });
}

export function saveFile(fileName, blob) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
