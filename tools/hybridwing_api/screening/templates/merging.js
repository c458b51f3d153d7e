// The one rule for bringing a table's rows together with this browser's work: a three-way merge.
//
// A photo's state is its entry; the entry that was last `exported` or loaded, which is the base;
// and its `rivals`, the edits that clashed with the entry and wait for the curator's choice.

import { DETERMINATION, distinct, entryFrom, FIELDS, pick, sidesOf } from "entries";
import { stampOf } from "stamps";

const PARTS = [DETERMINATION, ["note"]];

// Only a row that grew from the base can change it or take it away. Any other can add, or clash.
// One without stamps may be a copy of the base, so what it shares with that is no edit.
function baseOf({ stamps, entry }, state) {
  const isGrown = stamps.length && stamps.includes(stampOf(state));
  const isShared = (field) => (stamps.length ? isGrown : entry[field] === state.exported[field]);
  return entryFrom(pick(state.exported, FIELDS.filter(isShared)));
}

function clashes(part, ours, theirs, base) {
  const isEdited = (entry, field) => entry[field] !== base[field];
  const differ = (field) => ours[field] !== theirs[field];
  // Names that were typed under one decision must not slide under another.
  const isRedecided = part.includes("decision") && base.decision && differ("decision");
  return part.some(
    (field) => isEdited(ours, field) && (isRedecided || (isEdited(theirs, field) && differ(field))),
  );
}

// Lays a row's edits over a state, in place, and returns those that it took.
function mergeRow(state, row) {
  const base = row.base ?? baseOf(row, state);
  const theirs = Object.fromEntries(FIELDS.map((key) => [key, row.entry[key] ?? base[key]]));
  const isEdited = (field) => theirs[field] !== base[field];
  const edited = PARTS.filter((part) => part.some(isEdited));
  const clashing = edited.filter((part) => clashes(part, state, theirs, base)).flat();
  if (clashing.length) {
    const { source, stamps } = row;
    state.rivals = [...state.rivals, { source, stamps, values: pick(theirs, clashing) }];
  }
  const taken = FIELDS.filter((field) => isEdited(field) && !clashing.includes(field));
  Object.assign(state, pick(theirs, taken));
  if (row.stamps.some((stamp) => !state.seen.includes(stamp))) {
    state.seen = distinct([...state.seen, ...row.stamps]);
  }
  return taken.map((field) => ({ photo: row.photo, field, from: base[field], to: theirs[field] }));
}

// Each row has a `photo`, an `entry` that may lack fields, its `stamps`, its `source` in words, and
// its `base` if that is known. Returns the new state of those photos, and of their specimens' others.
export function merge(rows, stateOf) {
  const sides = new Set(rows.flatMap(({ photo }) => sidesOf(photo)));
  const states = new Map([...sides].map((photo) => [photo, { ...stateOf(photo) }]));
  const edits = rows.flatMap((row) => mergeRow(states.get(row.photo), row));
  // An edit to one row is meant for the specimen, so it reaches each side that has the old value.
  for (const { photo, field, from, to } of edits.filter((edit) => edit.from)) {
    for (const state of sidesOf(photo).map((side) => states.get(side))) {
      if (state[field] === from && state.exported[field] === from) state[field] = to;
    }
  }
  return states;
}
