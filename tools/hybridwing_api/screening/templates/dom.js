// Building the page's elements.

export const byId = (id) => document.getElementById(id);

// Children are appended as text, so no file name can become markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// The open viewer covers the page, so each has its own place for messages. No lines clears them.
export function say(...lines) {
  for (const node of document.querySelectorAll(".message")) {
    const dismiss = element("button", { onclick: () => say() }, "Dismiss");
    const shown = lines.filter(Boolean).map((line) => element("div", {}, line));
    node.replaceChildren(...(shown.length ? [element("div", {}, ...shown), dismiss] : []));
  }
}
