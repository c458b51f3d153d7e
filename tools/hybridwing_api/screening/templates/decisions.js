// The curator's decisions on specimens, the conflicts among them, and their undoing.

import { DETERMINATION, distinct, entryFrom, inWords, pick } from "entries";
import { isFlagged } from "specimens";
import { entryFor, put, stateOf } from "store";

const MOST_DESCRIBED = 500;
let history = [];
const listeners = [];

export const onChange = (listener) => listeners.push(listener);
export function notify() {
  for (const listener of listeners) listener();
}

const agreeOn = (entries, field) => entries.every((entry) => entry[field] === entries[0][field]);

// What all its photos agree on, and all their notes.
export function decisionOf(specimen) {
  const entries = specimen.photos.map(entryFor);
  const [decision, name, parent] = DETERMINATION.map((field) =>
    agreeOn(entries, field) ? entries[0][field] : "",
  );
  return { decision, name, parent, note: distinct(entries.map(({ note }) => note)).join(" | ") };
}

// A spreadsheet, or a report that showed them apart, can leave a specimen's photos at odds.
export function isDisputed(specimen) {
  if (specimen.photos.length < 2) return false;
  const entries = specimen.photos.map(entryFor);
  return !DETERMINATION.every((field) => agreeOn(entries, field));
}

// Each way to settle its conflict: a `source`, the `values` that it would set, and the result in
// `words`. None if it has no conflict.
export function versionsOf(specimen) {
  const rivals = specimen.photos.flatMap((photo) => stateOf(photo).rivals);
  const own = isDisputed(specimen)
    ? specimen.photos.map((photo) => ({
        source: photo.filename,
        values: pick(entryFor(photo), DETERMINATION),
      }))
    : [{ source: "As it is here", values: {} }];
  if (own.length + rivals.length < 2) return [];
  const alike = Map.groupBy([...own, ...rivals], ({ values }) =>
    inWords({ ...decisionOf(specimen), ...values }),
  );
  return alike.size > 1 ? [...alike].map(([words, [first]]) => ({ ...first, words })) : [];
}

export const hasConflict = (specimen) => versionsOf(specimen).length > 0;

export const isLeft = (specimen) =>
  hasConflict(specimen) ||
  ((isFlagged(specimen) || specimen.disagrees || specimen.isUnfamiliar) &&
    !decisionOf(specimen).decision);

// What a decision stands for if no name is typed: the collection's own label, or else the model's name.
export function impliedName({ main }) {
  const isLabelled = main.own_label && main.own_names.length === 1;
  return isLabelled
    ? { name: main.own_label, isSuggested: false }
    : { name: main.suggested || main.subspecies, isSuggested: true };
}

// The part of a state that is the curator's to change. Undoing an edit does not undo an export.
const workOf = (state) => ({ ...entryFrom(state), rivals: state.rivals, seen: state.seen });
const standing = (specimen) =>
  isDisputed(specimen) ? "in conflict" : inWords(decisionOf(specimen));

// Sets [photo, state] pairs. Returns the specimens that changed, and a sentence on each.
function apply(changes) {
  const before = new Map(changes.map(([{ owner }]) => [owner, standing(owner)]));
  for (const [photo, state] of changes) put(photo, workOf(state));
  notify();
  const changed = [...before.keys()].filter((each) => before.get(each) !== standing(each));
  const lines = changed
    .slice(0, MOST_DESCRIBED)
    .map((each) => `${each.title}: was ${before.get(each)}; now ${standing(each)}.`);
  if (changed.length > lines.length) lines.push(`And ${changed.length - lines.length} more.`);
  return { changed, lines };
}

// One step to undo, however many pairs it sets. Typing in one field is one step too.
export function record(changes, typedIn = null) {
  if (changes.length && (!typedIn || history.at(-1)?.typedIn !== typedIn)) {
    history.push({ typedIn, before: changes.map(([photo]) => [photo, stateOf(photo)]) });
  }
  return apply(changes);
}

// Rivals that no longer differ from the entry are over, and must not come back with the next change.
function amended(specimen, change) {
  const over = hasConflict(specimen) ? {} : { rivals: [] };
  return specimen.photos.map((photo) => [photo, { ...stateOf(photo), ...over, ...change }]);
}

export const amend = (specimen, change, typedIn = null) =>
  record(amended(specimen, change), typedIn);
export const amendAll = (many, change) => record(many.flatMap((each) => amended(each, change)));

export const settle = (specimen, { values }) => amend(specimen, { ...values, rivals: [] });

// Undoing must not take back what has been decided of these photos elsewhere.
export function forgetSteps(photos) {
  for (const step of history) step.before = step.before.filter(([photo]) => !photos.has(photo));
  history = history.filter((step) => step.before.length);
}

export const canUndo = () => history.length > 0;
export const undo = () => apply(history.pop()?.before ?? []);
