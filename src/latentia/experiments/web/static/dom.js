export const byId = (id) => document.getElementById(id);

/** Make an element. Strings become text nodes, so that nobody's words are read as markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
