// Telling a file that continues this browser's work from one that was made beside it.
//
// An export stamps each entry that is new, and writes the stamp after the photo's identity, behind
// those of the entries that it grew from. A state has its base's `stamp`, and the others it has `seen`.

import { distinct, FIELDS, isEmpty } from "entries";

const MOST_WRITTEN = 8; // Leaving one out can only cost a conflict.
const hex = (number) => (number >>> 0).toString(16).padStart(8, "0");

// A stamp starts with this, so that it stops fitting a row that is edited in a spreadsheet.
function checksum(entry) {
  const letters = [...JSON.stringify(FIELDS.map((field) => entry[field].trim()))];
  return `v${hex(letters.reduce((sum, letter) => Math.imul(sum, 31) + letter.codePointAt(0), 0))}`;
}

// Returns what stamps the entries of one export.
export function stamper() {
  const serial = hex(crypto.getRandomValues(new Uint32Array(1))[0]);
  return (entry) => checksum(entry) + serial;
}

export const readIdentities = (cell = "") => cell.match(/p[0-9a-f]{24}/g) ?? [];
export const readStamps = (cell = "") => cell.match(/\bv(?:[0-9a-f]{8}){1,2}\b/g) ?? [];

// An entry that no export has stamped is known by its content alone.
export function stampOf({ stamp, exported }) {
  if (stamp.startsWith(checksum(exported))) return stamp;
  return isEmpty(exported) ? "" : checksum(exported);
}

export const lineageOf = (state) => distinct([...state.seen, stampOf(state)]);

// Whether a row holds, unedited, an entry that the state has grown from.
export function isEarlier({ entry, stamps }, state) {
  if (!state.seen.length) return false;
  const own = stamps.at(-1)?.startsWith(checksum(entry)) ? stamps.at(-1) : checksum(entry);
  return state.seen.includes(own) && !stamps.includes(stampOf(state));
}

// Until a conflict is settled, the work does not continue what it clashed with.
export function stampsToWrite(state) {
  const own = stampOf(state);
  const clashing = state.rivals.flatMap(({ stamps }) => stamps);
  const earlier = state.seen.filter((stamp) => stamp !== own && !clashing.includes(stamp));
  return distinct([...earlier, own]).slice(-MOST_WRITTEN);
}
