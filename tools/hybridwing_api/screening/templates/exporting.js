// Taking the whole record, or the flagged list, away.

import { download } from "csv";
import { decisionOf, hasConflict, impliedName, isDisputed, notify } from "decisions";
import { distinct, entryFrom, FIELDS } from "entries";
import { decidablePhotos, isFlagged, specimens, table } from "specimens";
import { readIdentities, stampsToWrite } from "stamps";
import { entryFor, isAsInTable, isExported, markExported, stateOf } from "store";

const LISTED = [
  "filename",
  "score",
  "specimen",
  "specimen_score",
  "subspecies",
  "second_subspecies",
  "species",
  "view",
  "mount",
  "label",
  "label_check",
  "decision",
  "note",
  "decision_name",
  "decision_other_parent",
];
const ORIGIN = ["source", "box_number", "left", "top", "right", "bottom"];
// The keys of `table.columns`, in the order of the cells below.
export const DECISION_COLUMNS = [
  "decision",
  "decision_name",
  "decision_other_parent",
  "decision_note",
];

const stampsOf = (photo) => (isExported(photo) ? stampsToWrite(stateOf(photo)) : []);

// A row keeps what the table had if its conflict with another row is as it was, or if it has no
// photo here and nothing has changed.
export function decisionCells(row) {
  const own = row.photos;
  const { owner } = own[0];
  const isKept = row.decided && (owner.isAbsent || hasConflict(owner)) && isAsInTable(own[0]);
  const note = distinct(own.map((photo) => entryFor(photo).note)).join(" | ");
  const entry = isKept ? entryFrom(row.decided) : { ...entryFor(own[0]), note };
  const cells = FIELDS.map((field) => entry[field]);
  const identities = owner.isAbsent ? readIdentities(row.photo_id) : own.map(({ id }) => `p${id}`);
  const photoId = distinct([identities.join(" | "), ...own.flatMap(stampsOf)]).join(" ");
  if (isKept) return [...cells, row.decided.suggested, photoId];
  const { name, isSuggested } = impliedName(owner);
  const suggested = entry.decision === "pure" && !entry.name && isSuggested ? name : "";
  return [...cells, suggested, photoId];
}

// Returns what to say of it.
export function exportDecisions() {
  // One row can't hold the decisions of photos that are at odds.
  markExported(decidablePhotos.filter(({ owner }) => !isDisputed(owner)));
  const ours = [...DECISION_COLUMNS, "suggested_name", "photo_id"].map((key) => table.columns[key]);
  const rows = table.rows.map((row) => [...row.cells, ...decisionCells(row)]);
  download("decisions.csv", [[...table.header, ...ours], ...rows]);
  notify();
  const decided = specimens.filter((specimen) => decisionOf(specimen).decision).length;
  return `Exported decisions.csv: every row and photo, with ${decided} of ${specimens.length} specimens decided.`;
}

export function exportList() {
  const listed = specimens.filter(isFlagged).flatMap((specimen) => specimen.photos);
  const columns = listed.some((photo) => photo.source) ? [...LISTED, ...ORIGIN] : LISTED;
  const rows = listed.map((photo) => {
    const { decision, name, parent, note } = entryFor(photo);
    const cells = { ...photo, decision, note, decision_name: name, decision_other_parent: parent };
    for (const column of ORIGIN) cells[column] = cells[column]?.toString(); // Without decimals.
    return columns.map((column) => cells[column]);
  });
  download("flagged.csv", [columns, ...rows]);
}
