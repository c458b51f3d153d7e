// The curator's decisions. Each is stored under its photo's identity, not under this report's.

import { isFlagged, photos } from "specimens";

const PREFIX = "hybridwing:";
const NONE = Object.freeze({ decision: "", name: "", parent: "", note: "" });
const known = new Map();
const history = [];
const listeners = [];
export const storage = { works: true, isExported: true };

// Any access can throw: in a private window, under a strict policy, or when the store is full.
function attempt(work) {
  try {
    work(localStorage);
  } catch {
    storage.works = false;
  }
}

function notify() {
  for (const listener of listeners) listener();
}

function put(id, entry) {
  const isEmpty = Object.values(entry).every((value) => !value);
  if (isEmpty) known.delete(id);
  else known.set(id, entry);
  storage.isExported = false;
  attempt((store) =>
    isEmpty ? store.removeItem(PREFIX + id) : store.setItem(PREFIX + id, JSON.stringify(entry)),
  );
}

export function reload() {
  attempt((store) => {
    store.setItem(PREFIX, "");
    store.removeItem(PREFIX);
    for (const { id } of storage.works ? photos : []) {
      const text = store.getItem(PREFIX + id);
      if (text) known.set(id, { ...NONE, ...JSON.parse(text) });
      else known.delete(id);
    }
  });
  notify();
}

export const onChange = (listener) => listeners.push(listener);
export const entryOf = (photo) => known.get(photo.id);
export const decisionOf = (specimen) => specimen.photos.map(entryOf).find(Boolean) ?? NONE;
export const isLeft = (specimen) =>
  (isFlagged(specimen) || specimen.disagrees) && !decisionOf(specimen).decision;
export const canUndo = () => history.length > 0;

// One step to undo, however many [photo, entry] pairs it sets. Typing in one field is one step too.
export function record(changes, typedIn = null) {
  if (!typedIn || history.at(-1)?.typedIn !== typedIn) {
    history.push({ typedIn, before: changes.map(([photo]) => [photo.id, entryOf(photo) ?? NONE]) });
  }
  for (const [photo, entry] of changes) put(photo.id, { ...NONE, ...entry });
  notify();
}

export function amend(specimen, change, typedIn = null) {
  const entry = { ...decisionOf(specimen), ...change };
  record(
    specimen.photos.map((photo) => [photo, entry]),
    typedIn,
  );
}

export function undo() {
  for (const [id, entry] of history.pop()?.before ?? []) put(id, entry);
  notify();
}
