// Everything from a caller or an API reaches the page through `element` or `write`, as text.

// Characters that cannot be seen, or that reorder their neighbours.
const HIDDEN = /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

export const byId = (id) => document.getElementById(id);

export function spelledOut(text) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(HIDDEN, (character) => character.split("").map(escape).join(""));
}

/** `element("p.a.b", ...children)`. Children may be nested in lists, and false ones are left out. */
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, children);
}

export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity).filter(Boolean)) {
    parent.append(child instanceof Node ? child : spelledOut(String(child)));
  }
  return parent;
}

/** Text that is the same is left alone, so that it stays selected and is not announced again. */
export function write(target, text) {
  const shown = spelledOut(text);
  if (target.textContent !== shown) target.textContent = shown;
}

export const linkTo = (id, text = id) => Object.assign(element("a.id", text), { href: `#${id}` });

/** Unlike `disabled`, this keeps the button's focus. */
export const enable = (button, isEnabled) => button.setAttribute("aria-disabled", !isEnabled);

/** The second half of a double click does nothing: it was aimed at whatever was there before. */
export function onPress(button, action) {
  button.onclick = (event) => {
    if (event.detail < 2 && button.getAttribute("aria-disabled") !== "true") action();
  };
}
