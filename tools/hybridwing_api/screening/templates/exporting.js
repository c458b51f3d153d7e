// Taking the whole record, or the flagged list, away.

import { download } from "csv";
import { decisionOf, entryFor, impliedName, notify } from "decisions";
import { say } from "dom";
import { isFlagged, photos, specimens, table } from "specimens";
import { entryFrom, FIELDS, markExported } from "store";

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
// The keys of `table.columns`, in the order of the cells below.
export const DECISION_COLUMNS = [
  "decision",
  "decision_name",
  "decision_other_parent",
  "decision_note",
];

// A row whose photo is not in this report keeps what the table had.
function decisionCells(row) {
  const own = row.photos.map((index) => photos[index]);
  const entry = own.length ? entryFor(own[0]) : entryFrom(row.decided ?? {});
  const cells = FIELDS.map((field) => entry[field]);
  if (!own.length) return [...cells, row.decided?.suggested, row.photo_id];
  const { name, isSuggested } = impliedName(own[0].owner);
  const suggested = entry.decision === "pure" && !entry.name && isSuggested ? name : "";
  return [...cells, suggested, own.map(({ id }) => `p${id}`).join(" | ")];
}

export function exportDecisions() {
  const ours = [...DECISION_COLUMNS, "suggested_name", "photo_id"].map((key) => table.columns[key]);
  const rows = table.rows.map((row) => [...row.cells, ...decisionCells(row)]);
  download("decisions.csv", [[...table.header, ...ours], ...rows]);
  markExported();
  notify();
  const decided = specimens.filter((specimen) => decisionOf(specimen).decision).length;
  say(
    `Exported decisions.csv: every row and photo, with ${decided} of ${specimens.length} specimens decided.`,
  );
}

export function exportList() {
  const listed = specimens.filter(isFlagged).flatMap((specimen) => specimen.photos);
  const rows = listed.map((photo) => {
    const { decision, name, parent, note } = entryFor(photo);
    const cells = { ...photo, decision, note, decision_name: name, decision_other_parent: parent };
    return LISTED.map((column) => cells[column]);
  });
  download("flagged.csv", [LISTED, ...rows]);
}
