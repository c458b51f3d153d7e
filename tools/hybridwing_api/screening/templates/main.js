// Wires the page together, and keeps its place in the browser's history for Back and reload.

import { canUndo, hasConflict, isLeft, notify, onChange, undo } from "decisions";
import { byId, counted, say } from "dom";
import { exportDecisions, exportList } from "exporting";
import { importDecisions } from "importing";
import { focusCard, list, scrollToMatches, showMatches, showMore } from "list";
import { countMany, decideMany } from "many";
import { markChoice } from "parts";
import { save, saving } from "saving";
import { decidable, decidablePhotos, disk, limits, model, outdated, specimens } from "specimens";
import { isExported, load, overridesTable, storage, unsaved } from "store";
import { fillFields, show, viewer } from "viewer";

const MOST_NAMED = 5;
const LOOK_EVERY = 2000; // Milliseconds, for what another tab or a spreadsheet has saved.
const all = (selector) => document.querySelectorAll(selector);
const on = (id, type, listener) => byId(id).addEventListener(type, listener);
const place = (open = null) => ({
  threshold: limits.threshold,
  filter: byId("filter").value,
  search: byId("search").value,
  open: open?.main.id,
});

function some(named) {
  const titles = named.slice(0, MOST_NAMED).map(({ title }) => title);
  return `${counted(named.length, "specimen")}, such as ${titles.join(", ")}`;
}

function reload() {
  if (!disk) load();
  notify();
}

function undoAndSay() {
  if (!canUndo()) return;
  const { changed, lines } = undo();
  if (byId("viewer").open && changed.length === 1 && !changed[0].isAbsent) {
    show(changed[0]);
    viewer.onMove(changed[0]);
  }
  say(["Undone.", ...lines]);
}

function showConflicts() {
  say();
  byId("filter").value = "conflicts";
  byId("search").value = "";
  applyControls();
  remember();
  byId("controls").scrollIntoView();
}

// Says the lines, and after the first, how many conflicts wait for a choice.
function sayWithConflicts([first, ...others], actions = {}) {
  const conflicts = decidable.filter(hasConflict);
  const waiting = conflicts.length && `In conflict, for you to choose: ${some(conflicts)}.`;
  say([first, waiting, ...others], { "Show conflicts": waiting && showConflicts, ...actions });
}

function showExported() {
  const unexported = decidable.filter((specimen) => !specimen.photos.every(isExported)).length;
  for (const node of all(".unexported")) {
    node.textContent = unexported ? `${unexported} not exported` : "";
  }
  byId("unsaved").hidden = storage.works;
}

let hidden = new Set();
function showOutdated() {
  const isSame = outdated.size === hidden.size && [...outdated].every((each) => hidden.has(each));
  hidden = outdated;
  byId("outdated").hidden = !outdated.size;
  if (!isSame) showMatches();
}

function showSaved() {
  showOutdated();
  const word = saving.problem ? "Not saved" : unsaved.size ? "Saving…" : "Saved";
  for (const node of all(".unexported")) {
    node.textContent = word;
    node.classList.toggle("saved", !saving.problem);
  }
  if (saving.problem !== byId("unsaved").textContent) {
    if (saving.problem || !byId("unsaved").hidden) say([saving.problem]); // It may be out of sight.
    byId("unsaved").textContent = saving.problem;
  }
  byId("unsaved").hidden = byId("export-decisions").hidden = !saving.problem;
}

function showProgress() {
  if (disk) showSaved();
  else showExported();
  const conflicts = decidable.filter(hasConflict).length;
  byId("conflicts").hidden = !conflicts;
  byId("conflicts").textContent = `${conflicts} in conflict`;
  const left = decidable.filter(isLeft).length;
  for (const node of all(".left")) node.textContent = `${left} left to review`;
  for (const button of all(".undo")) button.disabled = !canUndo();
  for (const group of all(".choices")) markChoice(group);
  countMany();
  fillFields();
}

function applyControls() {
  showMatches();
  showProgress();
  scrollToMatches();
}

function restore() {
  const { threshold = model.threshold, filter = "all", search = "", open } = history.state ?? {};
  limits.threshold = threshold;
  byId("threshold").value = threshold;
  byId("filter").value = filter;
  byId("search").value = search;
  const [viewed, formerPlace] = [viewer.specimen, list.matches.indexOf(viewer.specimen)];
  reload();
  showMatches(Math.max(byId("cards").childElementCount, 36));
  const specimen = specimens.find(({ main }) => main.id === open);
  if (specimen) return show(specimen);
  byId("viewer").close();
  return viewed && focusCard(viewed, formerPlace);
}

list.onOpen = (specimen) => {
  history.pushState(place(specimen), "");
  show(specimen);
};
viewer.onMove = (specimen) => history.replaceState(place(specimen), "");
on("viewer", "close", () => history.state?.open && !byId("viewer").open && history.back());

const remember = () => history.replaceState(place(), "");
on("threshold", "input", (event) => {
  limits.threshold = Number(event.target.value);
  applyControls();
});
on("threshold", "change", remember);
for (const id of ["filter", "search"]) {
  on(id, "input", applyControls);
  on(id, "input", remember);
}
on("more", "click", () => showMore());
on("export-decisions", "click", () => sayWithConflicts([exportDecisions()]));
on("conflicts", "click", showConflicts);
on("export-list", "click", exportList);
on("import-decisions", "click", () => byId("import-file").click());
on("import-file", "change", async ({ target }) => {
  if (!target.files.length) return;
  const { lines, isStep } = await importDecisions(target.files[0]);
  sayWithConflicts(lines, { "Undo the import": isStep && undoAndSay });
  target.value = "";
  showMatches();
});
for (const button of all("#many button")) {
  button.addEventListener("click", () => {
    const line = decideMany(button.value);
    say([line ?? "No specimen is chosen."], { "Undo that": line && undoAndSay });
  });
}
for (const button of all(".undo")) button.addEventListener("click", undoAndSay);

addEventListener("keydown", (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  if (!isUndo || event.target.matches("input:not([type=checkbox])")) return;
  event.preventDefault(); // The browser would also undo the last typing, in whichever specimen is open.
  undoAndSay();
});
addEventListener("popstate", restore);
addEventListener("pageshow", (event) => event.persisted && restore());
addEventListener("storage", (event) => event.newValue !== "" && event.oldValue !== "" && reload());
addEventListener("beforeprint", () => showMore(decidable.length));
addEventListener("beforeunload", (event) => {
  const isKept = disk ? !unsaved.size : storage.works || decidablePhotos.every(isExported);
  if (!isKept) event.preventDefault();
});
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), {
  rootMargin: "600px",
}).observe(byId("more"));

// The browser would scroll back over the card that has just been given the keyboard.
history.scrollRestoration = "manual";
onChange(showProgress);
if (disk) {
  load(disk.states);
  Object.assign(saving, {
    onChange: showSaved,
    onConflict: () => sayWithConflicts(["That was decided elsewhere meanwhile."]),
  });
  onChange(save);
  setInterval(save, LOOK_EVERY);
  window.saveDecisions = save; // The app waits for this before it reads them.
}
restore();
const newer = decidable.filter(
  (each) => !disk && !hasConflict(each) && each.photos.some(overridesTable),
);
sayWithConflicts([
  newer.length && `This browser's decisions are shown in place of the table's for ${some(newer)}.`,
]);
