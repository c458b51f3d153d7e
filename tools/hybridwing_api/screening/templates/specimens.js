// The report's data: the model, the collection's table, and one specimen for each card.

import { byId } from "dom";
import { distinct } from "entries";

const DAMAGED_BELOW = 0.6;
const read = (id) => JSON.parse(byId(id).textContent);

export const model = read("model");
export const table = read("record");
export const specimens = read("specimens").sort((a, b) => (b.score ?? -1) - (a.score ?? -1));
export const photos = [];
export const picturesOf = (photo) => read(`pictures-${photo.index}`);
export const limits = { threshold: model.threshold };
export const isFlagged = (specimen) => specimen.canFlag && specimen.score > limits.threshold;
export const isDoubted = (photo) => ["disagrees", "other species"].includes(photo.label_check);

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

for (const row of table.rows) {
  row.photos = row.photos.length ? row.photos.map((index) => photos[index]) : [standIn(row)];
}
export const absentRows = table.rows.filter((row) => row.photos[0].owner.isAbsent);
// All that can hold a decision.
export const decidable = [...specimens, ...absentRows.map((row) => row.photos[0].owner)];
export const decidablePhotos = decidable.flatMap((each) => each.photos);
