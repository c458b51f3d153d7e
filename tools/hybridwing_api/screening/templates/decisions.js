// The curator's decisions on specimens, and their undoing.

import { isFlagged } from "specimens";
import { entryOf, FIELDS, isSame, put } from "store";

const MOST_DESCRIBED = 500;
const history = [];
const listeners = [];

export const onChange = (listener) => listeners.push(listener);
export function notify() {
  for (const listener of listeners) listener();
}

const valuesOf = (specimen, field) => [
  ...new Set(specimen.photos.map((photo) => entryOf(photo)[field]).filter(Boolean)),
];
// A spreadsheet, or a report that showed them apart, can leave a specimen's photos at odds.
export const isDisputed = (specimen) => valuesOf(specimen, "decision").length > 1;

export function decisionOf(specimen) {
  if (specimen.photos.length === 1) return entryOf(specimen.main);
  const [decision, name = "", parent = ""] = FIELDS.map((field) => valuesOf(specimen, field)[0]);
  const note = valuesOf(specimen, "note").join(" | ");
  return { decision: isDisputed(specimen) ? "" : (decision ?? ""), name, parent, note };
}

// A photo's own entry, with its specimen's in the gaps, unless that may be two butterflies.
export function entryFor(photo) {
  if (photo.owner.hasTwoNames) return entryOf(photo);
  const [own, shared] = [entryOf(photo), decisionOf(photo.owner)];
  return Object.fromEntries(FIELDS.map((field) => [field, own[field] || shared[field]]));
}

export const isLeft = (specimen) =>
  (isFlagged(specimen) || specimen.disagrees || specimen.isUnfamiliar || isDisputed(specimen)) &&
  !decisionOf(specimen).decision;

// What "pure" stands for if no name is typed: the collection's own label, or else the model's name.
export function impliedName({ main }) {
  const isLabelled = main.own_label && main.own_names.length === 1;
  return isLabelled
    ? { name: main.own_label, isSuggested: false }
    : { name: main.suggested || main.subspecies, isSuggested: true };
}

export function inWords({ decision, name, parent, note }) {
  const names = decision === "hybrid" && parent ? `${name || "?"} × ${parent}` : name;
  return [decision || "undecided", names, note && `“${note}”`].filter(Boolean).join(", ");
}

// Sets [photo, entry] pairs. Returns the specimens that changed, and a sentence on each.
function apply(changes) {
  const before = new Map(changes.map(([{ owner }]) => [owner, decisionOf(owner)]));
  for (const [photo, entry] of changes) put(photo, entry);
  notify();
  const changed = [...before.keys()].filter((each) => !isSame(before.get(each), decisionOf(each)));
  const lines = changed
    .slice(0, MOST_DESCRIBED)
    .map(
      (each) =>
        `${each.title}: was ${inWords(before.get(each))}; now ${inWords(decisionOf(each))}.`,
    );
  if (changed.length > lines.length) lines.push(`And ${changed.length - lines.length} more.`);
  return { changed, lines };
}

// One step to undo, however many pairs it sets. Typing in one field is one step too.
export function record(changes, typedIn = null) {
  if (changes.length && (!typedIn || history.at(-1)?.typedIn !== typedIn)) {
    history.push({ typedIn, before: changes.map(([photo]) => [photo, entryOf(photo)]) });
  }
  return apply(changes);
}

export function amend(specimen, change, typedIn = null) {
  record(
    specimen.photos.map((photo) => [photo, { ...entryFor(photo), ...change }]),
    typedIn,
  );
}

export const canUndo = () => history.length > 0;
export const undo = () => apply(history.pop()?.before ?? []);
