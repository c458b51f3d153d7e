// Building the page's elements.

export const byId = (id) => document.getElementById(id);

// Children are appended as text, so no file name can become markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function say(message) {
  byId("message").textContent = message;
  byId("message").hidden = !message;
}
