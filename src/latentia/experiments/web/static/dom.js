export const byId = (id) => document.getElementById(id);

/** Make an element. Strings become text nodes, so that nobody's words are read as markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** Copy text, and say so on the button for a moment. Return whether the browser allowed it. */
export async function copyText(button, text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    return false; // plain HTTP has no clipboard
  }
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
  return true;
}

/** Make a field of text that is there to be copied. */
export function copyable(label, text) {
  const field = element("input", { value: text, readOnly: true, ariaLabel: label, onfocus: () => field.select() });
  const button = element("button", { className: "quiet", type: "button" }, "Copy");
  button.onclick = async () => (await copyText(button, field.value)) || field.focus();
  return element("div", { className: "copy" }, field, button);
}
