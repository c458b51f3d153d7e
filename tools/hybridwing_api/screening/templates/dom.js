// Building the page's elements.

export const byId = (id) => document.getElementById(id);

// Children are appended as text, so no file name can become markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// The open viewer covers the page, so each has its own place for messages. No lines clears them.
// `actions` has what each further button does, by its title.
export function say(lines = [], actions = {}) {
  for (const node of document.querySelectorAll(".message")) {
    const shown = lines.filter(Boolean).map((line) => element("div", {}, line));
    const buttons = Object.entries({ ...actions, Dismiss: () => say() })
      .filter(([, onclick]) => onclick)
      .map(([title, onclick]) => element("button", { onclick }, title));
    const parts = [
      element("div", { className: "lines" }, ...shown),
      element("div", { className: "actions" }, ...buttons),
    ];
    node.replaceChildren(...(shown.length ? parts : []));
  }
}
