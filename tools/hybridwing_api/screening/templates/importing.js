// Bringing decisions back, from another browser or from a spreadsheet.

import { parse } from "csv";
import { hasConflict, impliedName, record } from "decisions";
import { counted } from "dom";
import { entryFrom, FIELDS, isEmpty, isSame } from "entries";
import { DECISION_COLUMNS } from "exporting";
import { merge } from "merging";
import { absentRows, disk, photos, table } from "specimens";
import { readIdentities, readStamps } from "stamps";
import { entryFor, stateOf } from "store";

const MOST_TITLE_ROWS = 30;
const MOST_NAMED = 12;
const keyOf = (header) => header.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

// "hybrid", "pure", "unsure" or ""; undefined for any other word.
function readWord(cell = "") {
  const word = cell.toLowerCase().replace(/(?<=[a-z])[ ._-]+|[.,]0+$/g, "");
  if (["", "na", "n/a", "-"].includes(word)) return "";
  return Object.hasOwn(table.words, word) ? table.words[word] : undefined;
}

// The rows below the header, each as its number and a look-up of its cells; null without a header.
function readRows(text) {
  for (const separator of [",", ";", "\t"]) {
    const lines = parse(text, separator);
    const top = lines.slice(0, MOST_TITLE_ROWS).findIndex((cells) => {
      const has = (...names) => names.some((name) => cells.map(keyOf).includes(keyOf(name)));
      return (
        has("photo_id", "filename", filenameHeader) &&
        has("decision", "hybridwing_decision", "hybrid_stat")
      );
    });
    if (top < 0) continue;
    const keys = lines[top].map(keyOf);
    const rows = lines.map((cells, place) => ({
      number: place + 1,
      isWhole: !cells.slice(keys.length).some(Boolean),
      cell: (name) =>
        keys.includes(keyOf(name)) ? (cells[keys.indexOf(keyOf(name))] ?? "").trim() : undefined,
    }));
    return rows.filter((_, place) => place > top && lines[place].some(Boolean));
  }
  return null;
}

// A column of ours has a prefix where the user's own table has taken its name.
function ourCell(row, name) {
  const isOwn = table.columns[name] !== name && row.cell("decision_note") === undefined;
  return row.cell(`hybridwing_${name}`) ?? (isOwn ? undefined : row.cell(name));
}

// Our other tables, and the user's own, have no such column.
const isExport = (row) => ourCell(row, "photo_id") !== undefined;

// An edit to the model's name is as good as a typed one.
function withSuggestion(entry, row, { owner }) {
  const suggested = ourCell(row, "suggested_name");
  const isEdited = suggested && suggested !== impliedName(owner).name && !entry.name;
  return isEdited && entry.decision === "pure" ? { ...entry, name: suggested } : entry;
}

// The word for the decision as it is written, then the names and the note; undefined without a column.
function cellsOf(row) {
  const cells = DECISION_COLUMNS.map((name) => ourCell(row, name));
  const hasNames = cells.slice(1).some((cell) => cell !== undefined);
  if (hasNames || !isExport(row) || row.cell("hybrid_stat") === undefined) {
    return [...cells.slice(0, 3), cells[3] ?? (row.cell("score") && row.cell("note"))];
  }
  // The exports of 0.2.0 were training tables, and put `unsure` where they had nothing to teach.
  const [status, decision] = [row.cell("hybrid_stat"), cells[0]];
  const name = row.cell("parent_subspecies_1") || row.cell("subspecies");
  const isFiller = decision === "" || (decision === "pure" && !name);
  const word = !status || (readWord(status) === "unsure" && isFiller) ? decision : status;
  return [word, name, row.cell("parent_subspecies_2"), row.cell("note")];
}

const byIdentity = Map.groupBy(photos, ({ id }) => `p${id}`);
for (const photo of photos.filter(({ former_id: former }) => former)) {
  byIdentity.set(`p${photo.former_id}`, [photo]);
}

// A spreadsheet drops a number's leading zeros.
const plain = (cell = "") => cell.trim().replace(/^0+(?=\d)/, "");
const rowKey = (...cells) => JSON.stringify(cells.map((cell) => plain(cell)));
let filenameHeader, numberHeader, byName, tableRows, absentByKey;

// The app's table may change between imports.
function indexTable() {
  filenameHeader = table.header[table.filename_column];
  numberHeader = table.header[table.specimen_column];
  byName = new Map(photos.map((photo) => [photo.filename, [photo]]));
  tableRows = new Map();
  for (const row of table.rows) {
    const own = row.photos;
    if (!own[0].owner.isAbsent) byName.set(row.cells[table.filename_column].trim(), own);
    for (const photo of own) tableRows.set(photo, [...(tableRows.get(photo) ?? []), row]);
  }
  absentByKey = Map.groupBy(absentRows, ({ cells }) =>
    rowKey(cells[table.filename_column], cells[table.specimen_column]),
  );
}

// Whether a row of the file differs from one of the table in the user's own columns.
const differs = (row, { cells }) =>
  table.header.some((name, place) => {
    const isClear = table.header.filter((other) => keyOf(other) === keyOf(name)).length === 1;
    return isClear && plain(row.cell(name) ?? cells[place]) !== plain(cells[place]);
  });

// A row without a photo is known by its name and number; where those may be another's, by every cell.
function standInsOf(row, filename, isIdentified) {
  const number = numberHeader && row.cell(numberHeader);
  const alike = absentByKey.get(rowKey(filename, number)) ?? [];
  const isCertain = alike.length === 1 && (number || (filename && !isIdentified));
  return alike.filter((own) => isCertain || !differs(row, own)).flatMap((own) => own.photos);
}

// Another collection may use the same file names, so a name counts only where there is no identity.
function photosOf(row) {
  const identities = readIdentities(ourCell(row, "photo_id"));
  const filename = row.cell(filenameHeader) ?? row.cell("filename");
  const own = identities.length
    ? identities.flatMap((identity) => byIdentity.get(identity) ?? [])
    : (byName.get(filename) ?? []);
  return own.length ? own : standInsOf(row, filename, identities.length > 0);
}

function editsOwnColumns(row, photo) {
  const isWhole = ourCell(row, "decision_note") !== undefined;
  return isWhole && tableRows.get(photo)?.every((own) => differs(row, own));
}

function list(rows) {
  const numbers = [...new Set(rows.map(({ number }) => number))];
  const more = numbers.length > MOST_NAMED ? ` and ${numbers.length - MOST_NAMED} more` : "";
  return `${numbers.length > 1 ? "Rows" : "Row"} ${numbers.slice(0, MOST_NAMED).join(", ")}${more}`;
}

const REMARKS = {
  unread: "not imported, as the decision is not hybrid, pure or unsure",
  broken: "not imported, as there are more cells than headers",
  others: "for other photos",
  kept: "empty or out of date, so the work in this report is kept",
  edited: `your own columns differ from this report's, and are not imported. To use them, ${disk ? "make those changes in your table" : "give the file to predict --labels"}`,
};

// The rows as `merge` takes them, one for each photo, with any remark put in `remarks`.
function rowsToMerge(rows, filename, remarks) {
  const read = [];
  for (const row of rows) {
    const [written, ...cells] = cellsOf(row);
    const values = [readWord(written), ...cells];
    const entry = Object.fromEntries(FIELDS.map((field, place) => [field, values[place]]));
    const own = photosOf(row);
    if (!row.isWhole) remarks.broken.push(row);
    else if (values[0] === undefined) remarks.unread.push(row);
    else if (!own.length) remarks.others.push(...(isEmpty(entryFrom(entry)) ? [] : [row]));
    else
      read.push(
        ...own.map((photo) => ({
          number: row.number,
          photo,
          entry: withSuggestion(entry, row, photo),
          source: `${filename}, row ${row.number}`,
          stamps: readStamps(ourCell(row, "photo_id")),
          isExport: isExport(row),
        })),
      );
    if (row.isWhole && own.length && editsOwnColumns(row, own[0])) remarks.edited.push(row);
  }
  // A specimen is left as it is if one of its rows can't be read.
  const blocked = new Set(
    [...remarks.unread, ...remarks.broken].flatMap(photosOf).map(({ owner }) => owner),
  );
  return read.filter(({ photo }) => !blocked.has(photo.owner));
}

// Returns the `lines` to say of it, and whether it `isStep` to undo.
export async function importDecisions(file) {
  const refusal = (cause) => ({ lines: [`${file.name} ${cause}`], isStep: false });
  const text = await file.text();
  if (text.includes("\uFFFD"))
    return refusal(`is not UTF-8 text. Save it as "CSV UTF-8", and import it again.`);
  indexTable();
  const rows = readRows(text);
  const hasDecisions = (row) => cellsOf(row)[0] !== undefined;
  if (!rows?.some(hasDecisions))
    return refusal(
      `is not a list of decisions: it needs the columns ${filenameHeader} and ${table.columns.decision}.`,
    );

  const remarks = Object.fromEntries(Object.keys(REMARKS).map((key) => [key, []]));
  const read = rowsToMerge(rows, file.name, remarks);
  const changes = [...merge(read, stateOf)].filter(([photo, state]) =>
    Object.keys(state).some((key) => state[key] !== stateOf(photo)[key]),
  );
  const { changed, lines } = record(changes);
  const altered = new Set(changed);
  remarks.kept = read.filter(
    ({ photo, entry, isExport }) =>
      isExport &&
      !altered.has(photo.owner) &&
      !hasConflict(photo.owner) &&
      !isSame(entryFrom(entry), entryFor(photo)),
  );
  return {
    lines: [
      `Imported ${file.name}: ${counted(changed.length, "specimen")} changed.`,
      ...Object.keys(REMARKS).map(
        (key) => remarks[key].length && `${list(remarks[key])}: ${REMARKS[key]}.`,
      ),
      ...lines,
    ],
    isStep: changes.length > 0,
  };
}
