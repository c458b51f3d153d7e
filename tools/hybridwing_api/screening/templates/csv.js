// CSV as hybridwing's own readers and a spreadsheet both take it.

import { element } from "dom";

const FORMULA = /^ *[=+\-@\t\r\n]/;

function cell(value) {
  if (typeof value === "number") return value.toFixed(6);
  const text = String(value ?? "");
  // The apostrophe keeps a spreadsheet from running the text as a formula.
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function download(name, columns, records) {
  const lines = [columns, ...records.map((record) => columns.map((column) => record[column]))];
  const text = lines.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without.
  const mark = /\P{ASCII}/u.test(text) ? "\uFEFF" : "";
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

// Records by lower-case header. A spreadsheet may have saved the file with another separator.
export function parse(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cells = new RegExp(
    `(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n|\\n|\\r|$)`,
    "gy",
  );
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cells)) {
    const value = quoted?.replaceAll('""', '"') ?? plain;
    rows.at(-1).push(value[0] === "'" && FORMULA.test(value.slice(1)) ? value.slice(1) : value);
    if (end !== separator) rows.push([]);
  }
  const [header = [], ...records] = rows.filter((row) => row.some(Boolean));
  return records.map((row) =>
    Object.fromEntries(header.map((name, i) => [name.trim().toLowerCase(), row[i] ?? ""])),
  );
}
