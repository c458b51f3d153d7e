// Each photo's state: the table's, merged with the work that is stored, by the browser or by the app.
// It is stored under the photo's identity, so that it follows the photo into another report.

import { completed, distinct, entryFrom, isEmpty, isSame, NONE, sidesOf } from "entries";
import { merge } from "merging";
import { decidablePhotos, disk, table } from "specimens";
import { isEarlier, lineageOf, readStamps, stamper } from "stamps";

const PREFIX = "hybridwing:";
// `time` is when the base was exported or saved: an older table has nothing new to say, unless it
// has stamps from another browser.
const BLANK = Object.freeze({ ...NONE, exported: NONE, rivals: [], stamp: "", seen: [], time: 0 });
export const storage = { works: true };

// The model's name is the same in all of a specimen's rows, unless one of them was edited.
function withEditedSuggestion({ photo, decided }, rowsOf) {
  const own = sidesOf(photo).flatMap((side) => rowsOf.get(side) ?? []);
  const isEdited = distinct(own.map((row) => row.decided.suggested)).length > 1;
  return entryFrom({ ...decided, name: decided.name || (isEdited ? decided.suggested : "") });
}

function entriesIn(tableRows) {
  const rows = tableRows
    .filter(({ decided }) => decided)
    .flatMap((row) => row.photos.map((photo) => ({ ...row, photo })));
  const rowsOf = Map.groupBy(rows, ({ photo }) => photo);
  return rows.map((row) => ({
    photo: row.photo,
    entry: withEditedSuggestion(row, rowsOf),
    source: `${table.name}, row ${row.number}`,
    stamps: readStamps(row.photo_id),
  }));
}

let tableRows;
let listed;
let inTable;

export function readTable() {
  tableRows = entriesIn(table.rows);
  listed = new Set(tableRows.map(({ photo }) => photo));
  inTable = merge(tableRows, () => BLANK);
}
readTable();

// For some specimens' rows, once their `decided` and `photo_id` have been written.
export function readRows(rows) {
  for (const [photo, state] of merge(entriesIn(rows), () => BLANK)) inTable.set(photo, state);
}

const tableEntry = (photo) => entryFrom(inTable.get(photo));
const inBrowser = new Map(); // By identity, which exact copies of a photo share.
const loaded = new Map(); // By photo, where the table is later than the browser's base.
export const unsaved = new Map(); // In the app: each changed photo's state on disk.

// Any access can throw: in a private window, under a strict policy, or when the store is full.
function attempt(work) {
  try {
    work(localStorage);
  } catch {
    storage.works = false;
  }
}

function readBrowser(store) {
  store.setItem(PREFIX, "");
  store.removeItem(PREFIX);
  for (const { id, former_id: former } of storage.works ? decidablePhotos : []) {
    const inherited = former && !store.getItem(PREFIX + id) && store.getItem(PREFIX + former);
    const text = inherited || store.getItem(PREFIX + id);
    if (text) inBrowser.set(id, { ...BLANK, ...JSON.parse(text) });
    else inBrowser.delete(id);
    if (inherited) store.setItem(PREFIX + id, inherited);
  }
}

// Opening a report stores nothing of its table, so another report in another tab is not disturbed.
// The app gives the `states` that it has stored.
export function load(states) {
  if (states) inBrowser.clear();
  else attempt(readBrowser);
  for (const [id, state] of Object.entries(states ?? {})) inBrowser.set(id, { ...BLANK, ...state });
  loaded.clear();
  const stored = (photo) => inBrowser.get(photo.id) ?? BLANK;
  // A spreadsheet that was open meanwhile saves old rows as if they were new.
  const isNews = (row, state) =>
    disk
      ? !isEarlier(row, state)
      : table.saved > state.time || row.stamps.some((stamp) => !lineageOf(state).includes(stamp));
  const news = tableRows.filter((row) => isNews(row, stored(row.photo)));
  const later = new Map(news.map(({ photo, stamps }) => [photo, stamps.at(-1) ?? ""]));
  for (const [photo, state] of merge(news, stored)) {
    const base = later.has(photo) && {
      exported: tableEntry(photo),
      stamp: later.get(photo),
      seen: lineageOf(state),
      time: Math.max(table.saved, state.time),
    };
    loaded.set(photo, { ...state, ...base });
  }
}

export const stateOf = (photo) => loaded.get(photo) ?? inBrowser.get(photo.id) ?? BLANK;
export const entryFor = (photo) => completed(photo, stateOf);
const lastExported = (photo) => completed(photo, (side) => stateOf(side).exported);
export const isExported = (photo) => isSame(entryFor(photo), lastExported(photo));
export const isAsInTable = (photo) => isSame(entryFor(photo), completed(photo, tableEntry));
export const overridesTable = (photo) => !isEmpty(tableEntry(photo)) && !isAsInTable(photo);

export function put(photo, change) {
  if (disk && !unsaved.has(photo)) unsaved.set(photo, stateOf(photo));
  const state = { ...stateOf(photo), ...change };
  loaded.delete(photo);
  inBrowser.set(photo.id, state);
  if (disk) return;
  // Even an empty state is kept where something older would otherwise show through.
  const isNeeded =
    !isEmpty(state) || !isEmpty(state.exported) || listed.has(photo) || photo.former_id;
  attempt((store) =>
    isNeeded || state.rivals.length || state.seen.length
      ? store.setItem(PREFIX + photo.id, JSON.stringify(state))
      : store.removeItem(PREFIX + photo.id),
  );
}

// What the file holds becomes the base, for each specimen that the browser has a state of.
export function markExported(written) {
  const held = written.filter((photo) => sidesOf(photo).some(({ id }) => inBrowser.has(id)));
  const [stampFor, time] = [stamper(), Date.now()];
  for (const [photo, entry] of held.map((each) => [each, entryFor(each)])) {
    const state = stateOf(photo);
    const base = { exported: entry, stamp: stampFor(entry), seen: lineageOf(state), time };
    put(photo, { ...entry, ...(!isSame(entry, state.exported) && base) });
  }
}
