// The page's controls, and the figures that they choose.

import { byId, element } from "dom";
import { changes, means, scatter, strips } from "figures";
import { points, read, ring } from "specimen";
import { save } from "svg";
import { clines, labelOf, map } from "zone";

const LEAST_WIDTH = 280;
const SAVED_WIDTH = 680; // 180 mm, a journal's full width, whatever the window's.
const { components, groups, parents, along, palette, zone } = read("study");
const byName = new Map(groups.map((group) => [group.name, Object.assign(group, { points: [] })]));
for (const point of points) {
  const group = byName.get(point.group);
  group.points.push(Object.assign(point, { number: group.number }));
}
components.forEach((component, place) => {
  component.key = `pc${place + 1}`;
  component.title = `PC${place + 1} (${(100 * component.explained).toFixed(1)}%)`;
});
const index = { key: "index", title: `Index (0 = ${parents[0]?.name}, 1 = ${parents[1]?.name})` };
const typical = parents
  .filter((parent) => !parent.count)
  .map((parent) => ({ ...parent, named: true, points: [] }));

const shown = () => groups.filter((group) => group.box.checked);
function onLine() {
  const between = groups.filter((group) => group.between);
  return shown().length === groups.length && between.length ? between : shown();
}
const chosen = (id) => components[byId(id).selectedIndex];
const traits = () => zone.characters.filter((character) => character.box?.checked);

const FIGURES = {
  "pattern-space": (width) => scatter(width, shown(), chosen("across"), chosen("up"), typical),
  "index-by-group": (width) => strips(width, onLine(), parents, index.title),
  "index-along": (width) => scatter(width, onLine(), { key: "along", title: along }, index),
  clines: (width) => clines(width, zone, traits(), along),
  map: (width) => map(width, zone, zone.characters[byId("mapped").selectedIndex]),
  components: (width) => changes(width, palette, components),
  "mean-patterns": (width) => means(width, palette, [...typical, ...shown()]),
};

function draw() {
  for (const [id, figure] of Object.entries(FIGURES)) {
    const svg = byId(id) && figure(Math.max(byId(id).clientWidth, LEAST_WIDTH));
    byId(id)?.replaceChildren(svg);
    if (svg?.spots) byId(id).tabIndex = 0;
  }
  byId("chosen").textContent = `${shown().length} of ${groups.length}`;
  const names = traits().map(({ name }) => name);
  const pairs = zone.pairs.filter((pair) => pair.traits.every((name) => names.includes(name)));
  const said = pairs.length
    ? pairs.map(({ summary }) => summary)
    : ["Choose two that have clines."];
  byId("pairs")?.replaceChildren(...said.map((words) => element("p", {}, words)));
  ring();
}

// At first: what was learned; or else the index; or else whatever has a cline.
const withClines = zone.characters.filter(({ name }) => zone.clines.some((c) => c.trait === name));
const isFitted = ({ name }) => zone.clines.some((cline) => cline.trait === name && cline.centre);
// A dominant gene is shown by its allele, where that has a cline, to match the other genes.
const isLearned = ({ name, kind }) =>
  kind === "allele"
    ? isFitted({ name })
    : kind === "learned" && !isFitted({ name: `${name}_allele` });
const first = [isLearned, ({ kind }) => kind === "index", isFitted]
  .map((isWanted) => withClines.filter(isWanted))
  .find((some) => some.length);
for (const character of withClines) {
  const checked = (first ?? withClines).includes(character);
  character.box = element("input", { type: "checkbox", checked, onchange: draw });
  byId("traits").append(element("label", {}, character.box, ` ${character.name}`));
}
byId("mapped")?.append(...zone.characters.map((each) => element("option", {}, labelOf(each))));
byId("mapped")?.addEventListener("change", draw);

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
  button.addEventListener("click", () => save(FIGURES[id](SAVED_WIDTH), id));
}

// A phone changes its height as it scrolls, which calls for no new drawing.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
});
draw();
