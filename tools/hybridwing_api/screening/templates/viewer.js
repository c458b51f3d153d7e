// One specimen, large, with the fields and keys that decide on it.

import { amend, decisionOf, impliedName } from "decisions";
import { byId, element, say } from "dom";
import { findings } from "findings";
import { list } from "list";
import { choices, choose } from "parts";
import { pan, showPhoto, toggleZoom } from "stage";

const FIELDS = ["name", "parent", "note"];
export const viewer = { specimen: null, onMove: () => {} };

function showSide(photo) {
  const { specimen } = viewer;
  const tabs = specimen.photos.map((side, number) => {
    const title = { dorsal: "Above", ventral: "Below" }[side.view] ?? `Photo ${number + 1}`;
    return element("button", { ariaPressed: side === photo, onclick: () => showSide(side) }, title);
  });
  byId("sides").replaceChildren(...(tabs.length > 1 ? tabs : []));
  byId("findings").replaceChildren(findings(specimen, photo));
  showPhoto(photo);
}

export function fillFields() {
  if (!viewer.specimen) return;
  const entry = decisionOf(viewer.specimen);
  for (const field of FIELDS) {
    if (byId(field).value.trim() !== entry[field]) byId(field).value = entry[field];
  }
  // A hybrid's label counts as a parent only until one is typed, and the model's name never does.
  const { name, isSuggested } = impliedName(viewer.specimen);
  const isUnknown = entry.decision === "hybrid" && (isSuggested || entry.parent);
  byId("name").placeholder = isUnknown ? "not known" : name;
  byId("parent").disabled = entry.decision !== "hybrid";
}

// A row without a photo has nothing to show.
function neighbour(step) {
  const next = list.matches[list.matches.indexOf(viewer.specimen) + step];
  return next?.isAbsent ? undefined : next;
}

export function show(specimen) {
  say();
  viewer.specimen = specimen;
  byId("viewer-title").textContent = specimen.title;
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
  byId("decision").replaceChildren(choices(specimen));
  showSide(specimen.main);
  fillFields();
  if (!byId("viewer").open) byId("viewer").showModal();
  byId("viewer").scrollTop = 0;
}

function move(step) {
  const next = neighbour(step);
  if (!next) return;
  show(next);
  viewer.onMove(next);
}

const KEYS = {
  h: () => choose(viewer.specimen, "hybrid"),
  p: () => choose(viewer.specimen, "pure"),
  u: () => choose(viewer.specimen, "unsure"),
  n: () => byId("note").focus(),
  z: () => toggleZoom(),
  arrowleft: () => pan(-1, 0) || move(-1),
  arrowright: () => pan(1, 0) || move(1),
  arrowup: () => pan(0, -1) || byId("viewer").scrollBy(0, -80),
  arrowdown: () => pan(0, 1) || byId("viewer").scrollBy(0, 80),
};

addEventListener("keydown", (event) => {
  if (!byId("viewer").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target instanceof HTMLInputElement;
  const action = isTyping
    ? event.key === "Enter" && (() => event.target.blur())
    : KEYS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});
for (const field of FIELDS) {
  byId(field).addEventListener("input", (event) =>
    amend(
      viewer.specimen,
      { [field]: event.target.value.trim() },
      `${field} ${viewer.specimen.rank}`,
    ),
  );
}
byId("previous").addEventListener("click", () => move(-1));
byId("next").addEventListener("click", () => move(1));
byId("close").addEventListener("click", () => byId("viewer").close());
byId("zoom").addEventListener("click", () => toggleZoom());
byId("large").addEventListener("click", (event) =>
  toggleZoom(event.offsetX / event.target.clientWidth, event.offsetY / event.target.clientHeight),
);
