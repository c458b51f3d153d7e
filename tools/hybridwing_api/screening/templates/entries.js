// An entry is what has been decided of one photo. A specimen's photos fill each other's gaps.

// These belong together: a name is a subspecies under one decision, and a parent under another.
export const DETERMINATION = ["decision", "name", "parent"];
export const FIELDS = [...DETERMINATION, "note"];

export const pick = (source, fields) =>
  Object.fromEntries(fields.map((field) => [field, source[field] ?? ""]));
export const entryFrom = ({ decision = "", name = "", parent = "", note = "" } = {}) => ({
  decision,
  name,
  parent,
  note,
});
export const NONE = Object.freeze(entryFrom());
export const isSame = (a, b) => FIELDS.every((field) => a[field] === b[field]);
export const isEmpty = (entry) => isSame(entry, NONE);
export const distinct = (values) => [...new Set(values.filter(Boolean))];

// Those that certainly show the same butterfly, itself among them.
export const sidesOf = (photo) => (photo.owner.hasTwoNames ? [photo] : photo.owner.photos);

// What is shown and exported for a photo, where `read` gives each photo's own entry.
export function completed(photo, read) {
  const entries = [photo, ...sidesOf(photo)].map(read);
  const first = (field) => entries.find((entry) => entry[field])?.[field] ?? "";
  const decision = first("decision");
  const parent = decision === "hybrid" ? first("parent") : "";
  return { decision, name: first("name"), parent, note: first("note") };
}

export const namesOf = ({ decision, name, parent }) =>
  decision === "hybrid" && parent ? `${name || "?"} × ${parent}` : name;

export const inWords = (entry) =>
  [entry.decision || "undecided", namesOf(entry), entry.note && `“${entry.note}”`]
    .filter(Boolean)
    .join(", ");
