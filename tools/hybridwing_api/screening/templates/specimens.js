// The report's data: the model, the collection's table, and one specimen for each card.

import { byId } from "dom";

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
