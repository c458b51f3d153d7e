// The report's data: the model, the collection's table, and one specimen for each card.

import { byId } from "dom";
import { distinct } from "entries";

const DAMAGED_BELOW = 0.6;
const read = (id) => JSON.parse(byId(id).textContent);

export const model = read("model");
// What the app holds on disk. A report that was opened as a file has none.
export const disk = byId("disk") && read("disk");
export const specimens = read("specimens").sort((a, b) => (b.score ?? -1) - (a.score ?? -1));
export const photos = [];
export const limits = { threshold: model.threshold };
export const isFlagged = (specimen) => specimen.canFlag && specimen.score > limits.threshold;
export const isDoubted = (photo) => ["disagrees", "other species"].includes(photo.label_check);

// An address of the app, with its key.
export const served = (path, more = {}) => `${path}${location.search}&${new URLSearchParams(more)}`;
const picture = ({ filename }, kind) => served("picture", { photo: filename, kind });

export const picturesOf = (photo) =>
  disk
    ? Object.fromEntries(photo.pictures.map((kind) => [kind, picture(photo, kind)]))
    : read(`pictures-${photo.index}`);
export const overviewOf = (photo) =>
  photo.overview && (disk ? picture(photo, "overview") : photo.overview);

function warningOf(photo) {
  if (photo.status !== "ok") return photo.status;
  const isDamaged = photo.wing_quality !== null && photo.wing_quality < DAMAGED_BELOW;
  return [
    isDamaged && "The wings look torn or folded.",
    photo.is_forced &&
      "The name is forced, as the choice was limited: another pattern fits better.",
  ]
    .filter(Boolean)
    .join(" ");
}

specimens.forEach((specimen, place) => {
  const sides = specimen.photos;
  const isShared = sides.every((photo) => warningOf(photo) === warningOf(sides[0]));
  const named = (photo) => `${isShared ? "" : `${photo.filename}: `}${warningOf(photo)}`;
  for (const photo of sides) photos[photo.index] = Object.assign(photo, { owner: specimen });
  Object.assign(specimen, {
    rank: place + 1,
    main: sides[0],
    disagrees: sides.some(isDoubted),
    warnings: [...new Set(sides.filter(warningOf).map(named))],
  });
});

// A row without a photo can be decided too, in a spreadsheet. This stands in for its photo.
function standIn({ cells, number, decided }) {
  const filename = cells[table.filename_column].trim();
  const title = distinct([cells[table.specimen_column], filename]).join(": ") || `Row ${number}`;
  const main = { id: `row:${JSON.stringify(cells)}`, filename, suggested: decided?.suggested };
  main.owner = { title, main, photos: [main], score: null, warnings: [], isAbsent: true };
  return main;
}

export let table;
export let absentRows;
export let decidable; // All that can hold a decision.
export let decidablePhotos;

// A saved report's rows give their photos' places, and the app's their identities and names.
const known = new Map([
  ...photos.entries(),
  ...photos.map((photo) => [`${photo.id} ${photo.filename}`, photo]),
]);

// The specimens with a photo that has changed or gone since it was screened. They get no card.
export let outdated;

export function setTable(record) {
  table = record;
  const listed = new Set(table.rows.flatMap((row) => row.photos.map((key) => known.get(key))));
  outdated = new Set(photos.filter((photo) => !listed.has(photo)).map(({ owner }) => owner));
  const current = (photo) => (photo && !outdated.has(photo.owner) ? photo : []);
  for (const row of table.rows) {
    const own = row.photos.flatMap((key) => current(known.get(key)));
    row.photos = own.length ? own : [standIn(row)];
  }
  absentRows = table.rows.filter((row) => row.photos[0].owner.isAbsent);
  decidable = [
    ...specimens.filter((each) => !outdated.has(each)),
    ...absentRows.map((row) => row.photos[0].owner),
  ];
  decidablePhotos = decidable.flatMap((each) => each.photos);
}

setTable(disk?.record ?? read("record"));
