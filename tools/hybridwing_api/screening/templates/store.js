// Each photo's decision: the table's, unless this browser holds a later one. The browser stores it
// under the photo's identity, so that it follows the photo into another report.

import { photos, table } from "specimens";

const PREFIX = "hybridwing:";
export const FIELDS = ["decision", "name", "parent", "note"];
export const entryFrom = (source = {}) =>
  Object.fromEntries(FIELDS.map((field) => [field, source[field] ?? ""]));
export const isSame = (a, b) => FIELDS.every((field) => a[field] === b[field]);
export const NONE = Object.freeze(entryFrom());
export const isEmpty = (entry) => isSame(entry, NONE);
export const storage = { works: true };

const inTable = new Map();
for (const row of table.rows.filter(({ decided }) => decided)) {
  for (const { id } of row.photos.map((index) => photos[index])) {
    if (isEmpty(inTable.get(id) ?? NONE)) inTable.set(id, entryFrom(row.decided));
  }
}
// An entry here also has the `time` of its last change, and what was last `exported` of it.
const inBrowser = new Map();

// Any access can throw: in a private window, under a strict policy, or when the store is full.
function attempt(work) {
  try {
    work(localStorage);
  } catch {
    storage.works = false;
  }
}

function keep(id, entry) {
  if (entry) inBrowser.set(id, entry);
  else inBrowser.delete(id);
  attempt((store) =>
    entry ? store.setItem(PREFIX + id, JSON.stringify(entry)) : store.removeItem(PREFIX + id),
  );
}

// A table that was saved later has the last word, but never over work that was not exported.
function isSuperseded(stored, tabled) {
  if (!tabled) return false;
  // The reports of 0.2.0 kept no time, and their exports filled in a name.
  if (!stored.time) return FIELDS.every((field) => [tabled[field], ""].includes(stored[field]));
  const isSafe = isSame(stored, tabled) || (stored.exported && isSame(stored, stored.exported));
  return isSafe && table.saved >= stored.time;
}

export function load() {
  attempt((store) => {
    store.setItem(PREFIX, "");
    store.removeItem(PREFIX);
    for (const { id } of storage.works ? photos : []) {
      const text = store.getItem(PREFIX + id);
      const stored = text && { ...NONE, ...JSON.parse(text) };
      if (stored && !isSuperseded(stored, inTable.get(id))) inBrowser.set(id, stored);
      else inBrowser.delete(id);
    }
  });
}

const lastExported = (id) => inBrowser.get(id)?.exported ?? inTable.get(id) ?? NONE;
export const entryOf = ({ id }) => inBrowser.get(id) ?? inTable.get(id) ?? NONE;
export const isExported = (photo) => isSame(entryOf(photo), lastExported(photo.id));
export const overridesTable = (photo) =>
  !isEmpty(inTable.get(photo.id) ?? NONE) && !isSame(entryOf(photo), inTable.get(photo.id));

export function put({ id }, entry) {
  const exported = lastExported(id);
  const isBlank = [entry, exported, inTable.get(id) ?? NONE].every(isEmpty);
  keep(id, isBlank ? null : { ...entryFrom(entry), time: Date.now(), exported });
}

export function markExported() {
  for (const [id, stored] of inBrowser) {
    keep(id, { time: Date.now(), ...stored, exported: entryFrom(stored) });
  }
}
