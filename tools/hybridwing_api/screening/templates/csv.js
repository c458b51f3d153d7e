// CSV as hybridwing's own readers and a spreadsheet both take it.

import { element } from "dom";

const FORMULA = /^ *[=+\-@\t\r\n]/;
const NUMBER = /^[+-]\d+([.,]\d+)?$/; // Such as a latitude, which must stay a number.

function cell(value) {
  if (typeof value === "number") return value.toFixed(6);
  const text = String(value ?? "");
  // The apostrophe keeps a spreadsheet from running the text as a formula.
  const safe = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function download(name, lines) {
  const text = lines.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without.
  const mark = /\P{ASCII}/u.test(text) ? "\uFEFF" : "";
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

// Each row's cells.
export function parse(text, separator) {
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
  return rows;
}
