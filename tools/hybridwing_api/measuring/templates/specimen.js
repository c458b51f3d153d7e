// The specimen on show. Pointing shows one; a click, a search or the arrow keys pin it.

import { byId, element } from "dom";
import { shape } from "svg";

const REACH = 24; // Pixels, so that a finger can pick a point.
const MOST_LISTED = 500;
const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
export const read = (id) => JSON.parse(byId(id).textContent);
export const points = read("points");
const { along } = read("study");
let [shown, isPinned] = [null, false];

function callInWords([name, state, chance, basis]) {
  const remarks = [basis, chance !== null && `chance ${Math.min(chance, 0.99).toFixed(2)}`];
  return `${name}: ${state} (${remarks.filter(Boolean).join("; ")})`;
}

function describe(point) {
  const [filename, src] = read(`photo-${point.photo}`);
  const traits = Object.entries(point.traits)
    .filter(([, state]) => state && state !== "absent")
    .map(([name, state]) => `${name.replace("_", " ")}: ${state}`);
  const lines = [
    element("b", {}, point.name),
    filename !== point.name && filename,
    element("i", {}, point.group),
    "index" in point && `index: ${point.index.toFixed(2)}`,
    point.along !== null && `${along}: ${point.along}`,
    ...point.calls.map(callInWords),
    traits.join("; "),
  ];
  return [
    element("img", { src, alt: `The wings of ${point.name}` }),
    element("div", {}, ...lines.filter(Boolean).map((words) => element("p", {}, words))),
    element("button", { onclick: () => show(null) }, isPinned ? "Unpin" : "Close"),
  ];
}

// Rings the specimen in every figure that has it.
export function ring() {
  for (const old of document.querySelectorAll(".ring")) old.remove();
  for (const svg of document.querySelectorAll(".figure svg")) {
    const spot = svg.spots?.find(({ point }) => point === shown);
    if (spot) svg.append(shape("circle", { class: "ring", cx: spot.x, cy: spot.y, r: 7 }));
  }
}

const hint = byId("specimen").textContent;

function show(point, pin = false) {
  [shown, isPinned] = [point, pin];
  byId("specimen").className = point ? (pin ? "pinned" : "") : "empty";
  byId("specimen").replaceChildren(...(point ? describe(point) : [hint]));
  ring();
}

function pointedAt(event) {
  const svg = event.target.closest("svg");
  if (!svg?.spots?.length) return null;
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(
    svg.getScreenCTM().inverse(),
  );
  const distance = (spot) => Math.hypot(spot.x - at.x, spot.y - at.y);
  const nearest = svg.spots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  return distance(nearest) > REACH ? null : nearest.point;
}

const main = document.querySelector("main");
main.addEventListener("mousemove", (event) => {
  const point = !isPinned && pointedAt(event);
  if (point && point !== shown) show(point);
});
main.addEventListener("click", (event) => {
  const point = pointedAt(event);
  if (point) show(point, true);
});
main.addEventListener("keydown", (event) => {
  const spots = event.target.matches(".figure") && event.target.firstChild.spots;
  if (!spots?.length || !(event.key in STEPS)) return;
  event.preventDefault();
  const ordered = [...spots].sort((a, b) => a.x - b.x).map(({ point }) => point);
  const place = ordered.indexOf(shown);
  show(place < 0 ? ordered[0] : ordered.at((place + STEPS[event.key]) % ordered.length), true);
});
addEventListener("keydown", (event) => event.key === "Escape" && show(null));

// A word such as `optix:unsure` or `optix:HL` finds calls.
let searchable;
const wordsOf = (point) => {
  const calls = point.calls.map(([name, state, , basis]) => `${name}:${state} ${name}:${basis}`);
  return [point.name, read(`photo-${point.photo}`)[0], point.group, ...calls].join(" ");
};
const [box, list] = [byId("search"), byId("found")];

function search() {
  searchable ??= points.map((point) => wordsOf(point).toLowerCase());
  const query = box.value.trim().toLowerCase();
  const words = query.split(/\s+/);
  const found = [...points.keys()].filter(
    (place) => query && words.every((word) => searchable[place].includes(word)),
  );
  const isExact = (place) => points[place].name.toLowerCase() === query;
  found.sort((a, b) => isExact(b) - isExact(a));
  const listed = found.slice(0, MOST_LISTED);
  list.replaceChildren(...listed.map((value) => element("option", { value }, points[value].name)));
  Object.assign(list, { hidden: found.length < 2, selectedIndex: 0 });
  const cut = found.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "";
  byId("count").textContent = query && `${found.length} found${cut}`;
  show(points[found[0]] ?? null, found.length > 0);
}

box.addEventListener("input", search);
box.addEventListener("keydown", (event) => {
  if (["ArrowDown", "Enter"].includes(event.key) && !list.hidden) {
    event.preventDefault();
    list.focus();
  }
});
list.addEventListener("change", () => show(points[list.value], true));
for (const button of document.querySelectorAll("[data-search]")) {
  button.addEventListener("click", () => {
    box.value = button.dataset.search;
    search();
    (list.hidden ? box : list).focus();
  });
}
