// Taking decisions and the flagged list away, and bringing decisions back.

import { download, parse } from "csv";
import { decisionOf, record, storage } from "decisions";
import { say } from "dom";
import { isFlagged, model, photos, specimens } from "specimens";

const TRAINING = [
  "filename",
  "hybrid_stat",
  "subspecies",
  "parent_subspecies_1",
  "parent_subspecies_2",
  "species",
  "view",
  "specimen",
];
const REVIEW = ["decision", "note", "photo_id"];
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
];
const STATUSES = { hybrid: "hybrid", pure: "non-hybrid" };

// What "pure" stands for if no name is typed: the collection's own, unless the wings contradict it.
export function suggestedName(specimen) {
  const { label_names: names = [], subspecies } = specimen.main;
  return names.length === 1 && !specimen.disagrees ? names[0] : subspecies;
}

function trainingColumns(specimen, { decision, name, parent }) {
  if (decision === "hybrid") {
    const other = parent.toLowerCase() === name.toLowerCase() ? "" : parent;
    return { hybrid_stat: STATUSES.hybrid, parent_subspecies_1: name, parent_subspecies_2: other };
  }
  const subspecies = name || (decision === "pure" ? suggestedName(specimen) : "");
  // A pure specimen with no name can teach nothing, so it is passed over like an unsure one.
  const status = decision === "pure" && /\p{L}|\d/u.test(subspecies) ? STATUSES.pure : "unsure";
  return {
    hybrid_stat: status,
    subspecies,
    species: Object.hasOwn(model.species, subspecies) ? model.species[subspecies] : "",
  };
}

export function exportDecisions() {
  const records = specimens.flatMap((specimen) => {
    const entry = decisionOf(specimen);
    if (!Object.values(entry).some(Boolean)) return [];
    const shared = { ...entry, ...trainingColumns(specimen, entry) };
    return specimen.photos.map(({ filename, view, specimen, id }) => ({
      ...shared,
      filename,
      view,
      specimen,
      photo_id: `p${id}`,
    }));
  });
  say(records.length ? "" : "There are no decisions to export yet.");
  if (records.length) download("decisions.csv", [...TRAINING, ...REVIEW], records);
  storage.isExported = true;
}

export function exportList() {
  const records = specimens
    .filter(isFlagged)
    .flatMap((specimen) => specimen.photos.map((photo) => ({ ...photo, ...decisionOf(specimen) })));
  download("flagged.csv", LISTED, records);
}

function entryFrom(row) {
  const status = Object.keys(STATUSES).find(
    (key) => STATUSES[key] === row.hybrid_stat.trim().toLowerCase(),
  );
  const decision = status ?? (row.decision ?? "unsure").trim().toLowerCase();
  return {
    decision: ["hybrid", "pure", "unsure"].includes(decision) ? decision : "",
    name: row.parent_subspecies_1 || row.subspecies || "",
    parent: row.parent_subspecies_2 ?? "",
    note: row.note ?? "",
  };
}

export async function importDecisions(file) {
  const text = await file.text();
  const rows = parse(text);
  if (text.includes("\uFFFD"))
    return say(`${file.name} is not UTF-8 text. Save it as "CSV UTF-8", and import it again.`);
  if (!rows.length || !("filename" in rows[0] && "hybrid_stat" in rows[0])) {
    return say(
      `${file.name} is not a list of decisions: it needs the columns filename and hybrid_stat.`,
    );
  }
  const byIdentity = new Map(photos.map((photo) => [`p${photo.id}`, photo]));
  const byName = new Map(photos.map((photo) => [photo.filename, photo]));
  // Another collection may use the same file names, so a name counts only where there is no identity.
  const changes = rows
    .map((row) => [
      row.photo_id ? byIdentity.get(row.photo_id) : byName.get(row.filename),
      entryFrom(row),
    ])
    .filter(([photo]) => photo);
  if (changes.length) record(changes);
  const others = rows.length - changes.length;
  return say(
    `Imported decisions on ${changes.length} photos.${others ? ` ${others} rows are for other photos.` : ""}`,
  );
}
