// The page's controls, and the specimen that is pointed at.

import { byId, element } from "dom";
import { changes, means, scatter, strips } from "figures";
import { save, shape } from "svg";

const REACH = 24; // Pixels, so that a finger can pick a point.
const read = (id) => JSON.parse(byId(id).textContent);
const { components, groups, ends, along, palette } = read("study");
const byName = new Map(
  groups.map((group, number) => [group.name, Object.assign(group, { number, points: [] })]),
);
for (const point of read("points")) {
  const group = byName.get(point.group);
  group.points.push(Object.assign(point, { number: group.number }));
}
components.forEach((component, place) => {
  component.key = `pc${place + 1}`;
  component.title = `PC${place + 1} (${(100 * component.explained).toFixed(1)}%)`;
});
const index = { key: "index", title: `Index (0 = ${ends[0]}, 1 = ${ends[1]})` };

function draw() {
  const shown = groups.filter((group) => group.box.checked);
  const isAll = shown.length === groups.length;
  const zone =
    isAll && groups.some((group) => group.between)
      ? groups.filter((group) => group.between)
      : shown;
  const chosen = (id) => components[byId(id).selectedIndex];
  const figures = {
    "pattern-space": (width) => scatter(width, shown, chosen("across"), chosen("up")),
    "index-by-group": (width) => strips(width, zone, index.title),
    "index-along": (width) => scatter(width, zone, { key: "along", title: along }, index),
    components: (width) => changes(width, palette, components),
    "mean-patterns": (width) => means(width, palette, shown),
  };
  for (const [id, figure] of Object.entries(figures)) {
    byId(id)?.replaceChildren(figure(byId(id).clientWidth));
  }
  byId("chosen").textContent = `${shown.length} of ${groups.length}`;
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
    ends.length && `index: ${point.index.toFixed(2)}`,
    point.along !== null && `${along}: ${point.along}`,
    traits.join("; "),
  ];
  const panel = byId("specimen");
  panel.className = "";
  panel.replaceChildren(
    element("img", { src, alt: `The wings of ${point.name}` }),
    element("div", {}, ...lines.filter(Boolean).map((words) => element("p", {}, words))),
    element("button", { ariaLabel: "Close", onclick: () => panel.classList.add("empty") }, "×"),
  );
}

function pick(event) {
  const svg = event.target.closest("svg");
  if (!svg?.spots?.length) return;
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(
    svg.getScreenCTM().inverse(),
  );
  const distance = (spot) => Math.hypot(spot.x - at.x, spot.y - at.y);
  const nearest = svg.spots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  if (distance(nearest) > REACH) return;
  document.querySelector(".ring")?.remove();
  svg.append(shape("circle", { class: "ring", cx: nearest.x, cy: nearest.y, r: 7 }));
  describe(nearest.point);
}

for (const group of [...groups].sort((a, b) => a.name.localeCompare(b.name))) {
  group.box = element("input", { type: "checkbox", checked: true, onchange: draw });
  byId("groups").append(element("label", {}, group.box, ` ${group.name} (${group.count})`));
}
const CHOICES = { all: () => true, none: () => false, zone: (group) => group.between };
for (const [id, isChosen] of Object.entries(CHOICES)) {
  byId(id)?.addEventListener("click", () => {
    for (const group of groups) group.box.checked = isChosen(group);
    draw();
  });
}
(components.length ? ["across", "up"] : []).forEach((id, place) => {
  byId(id).append(...components.map(({ title }) => element("option", {}, title)));
  Object.assign(byId(id), {
    selectedIndex: Math.min(place, components.length - 1),
    onchange: draw,
  });
});
for (const button of document.querySelectorAll("[data-save]")) {
  const id = button.dataset.save;
  button.addEventListener("click", () => save(byId(id).firstChild, id));
}
for (const kind of ["mousemove", "click"])
  document.querySelector("main").addEventListener(kind, pick);

// A phone changes its height as it scrolls, which calls for no new drawing.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
});
draw();
