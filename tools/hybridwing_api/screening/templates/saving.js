// In the app: keeping the page and the disk in step.
//
// The app stores each photo's state, and writes the cells of decisions.csv. It takes a change only
// from a page that has seen the latest `version` of both, and otherwise answers with what it holds.

import { forgetSteps, hasConflict, isDisputed, notify } from "decisions";
import { entryFrom, FIELDS, isSame } from "entries";
import { decisionCells } from "exporting";
import { merge } from "merging";
import { decidable, decidablePhotos, disk, served, setTable, table } from "specimens";
import {
  isAsInTable,
  isExported,
  load,
  markExported,
  put,
  readRows,
  readTable,
  stateOf,
  unsaved,
} from "store";

const DECIDED = [...FIELDS, "suggested"];
const PATIENCE = 30_000;
const STOPPED =
  "hybridwing has stopped, so nothing more is saved. Export any decisions that are not saved, start it again, and import them.";
export const saving = { problem: disk?.problem, onChange: () => {}, onConflict: () => {} };
let version = disk?.version;

// This page's unsaved changes, laid over what another tab or a spreadsheet has saved.
function catchUp({ record, states }) {
  const edits = [...unsaved].map(([photo, before]) => ({ photo, before, state: stateOf(photo) }));
  const former = decidablePhotos.map((photo) => [photo, unsaved.get(photo) ?? stateOf(photo)]);
  const calm = edits.map(({ photo }) => photo.owner).filter((owner) => !hasConflict(owner));
  unsaved.clear();
  setTable(record);
  readTable();
  load(states);
  forgetSteps(
    new Set(
      former.filter(([photo, state]) => !isSame(state, stateOf(photo))).map(([photo]) => photo),
    ),
  );
  for (const { photo, before, state } of edits) {
    if (state.rivals.length !== before.rivals.length) put(photo, { rivals: state.rivals });
  }
  const rows = edits.map(({ photo, before, state }) => ({
    photo,
    base: entryFrom(before),
    entry: entryFrom(state),
    stamps: [],
    source: "Chosen at the same time",
  }));
  for (const [photo, state] of merge(rows, stateOf)) put(photo, state);
  notify();
  if (calm.some(hasConflict)) saving.onConflict();
}

const cellsOf = (row) => [...DECIDED.map((field) => row.decided?.[field] ?? ""), row.photo_id];

// Those of each specimen that the table lags behind, each with its `place` and its new `cells`.
function rowsBehind() {
  const lags = (photo) => unsaved.has(photo) || !isAsInTable(photo);
  const owners = new Set(decidable.filter((each) => each.photos.some(lags)));
  const agreed = [...owners].filter((each) => !isDisputed(each));
  markExported(agreed.flatMap((each) => each.photos).filter((photo) => !isExported(photo)));
  return table.rows.flatMap((row, place) =>
    owners.has(row.photos[0].owner) ? { row, place, cells: decisionCells(row) } : [],
  );
}

async function post(body) {
  const options = {
    method: "POST",
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE),
  };
  const response = await fetch(served("decisions"), options).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (!response.ok) throw new Error(`Not saved: ${await response.text()}`);
  return response.json();
}

// Returns whether there is more to send.
async function exchange() {
  const behind = rowsBehind();
  const changed = behind.filter(({ row, cells }) => cellsOf(row).join("\0") !== cells.join("\0"));
  const sent = [...unsaved.keys()].map((photo) => [photo, stateOf(photo)]);
  const reply = await post({
    version,
    states: Object.fromEntries(sent.map(([photo, state]) => [photo.id, state])),
    rows: changed.map(({ place, cells }) => [place, cells]),
  });
  ({ version, problem: saving.problem } = reply);
  if (reply.record) {
    catchUp(reply);
    return true;
  }
  for (const [photo, state] of sent) {
    if (stateOf(photo) === state) unsaved.delete(photo);
    else unsaved.set(photo, state);
  }
  for (const { row, cells } of reply.problem ? [] : changed) {
    row.decided = Object.fromEntries(DECIDED.map((field, place) => [field, cells[place]]));
    row.photo_id = cells.at(-1);
  }
  readRows(behind.map(({ row }) => row));
  return unsaved.size > 0;
}

async function exchangeAll() {
  try {
    while (await exchange());
  } catch (error) {
    saving.problem = error.message;
  }
  running = null;
  saving.onChange();
}

let running = null;
export function save() {
  running ??= exchangeAll();
  return running;
}
