// The report's data: the model, and the photos gathered into one specimen for each card.

import { byId } from "dom";

const DAMAGED_BELOW = 0.6;
const read = (id) => JSON.parse(byId(id).textContent);

export const model = read("model");
export const photos = read("photos");
export const picturesOf = (photo) => read(`pictures-${photo.index}`);
export const limits = { threshold: model.threshold };
export const isFlagged = (specimen) => specimen.score !== null && specimen.score > limits.threshold;

function warningOf(photo) {
  if (photo.status !== "ok") return photo.status;
  return photo.wing_quality !== null && photo.wing_quality < DAMAGED_BELOW
    ? "The wings look torn or folded."
    : "";
}

function gather(sides) {
  // The upper side, if it was judged, speaks for the specimen.
  const place = (photo) => (photo.status === "ok" ? 0 : 2) + (photo.view === "ventral" ? 1 : 0);
  const [main] = sides.sort((a, b) => place(a) - place(b));
  return {
    photos: sides,
    main,
    title: main.specimen || main.filename,
    score: main.status === "ok" ? (main.specimen_score ?? main.score) : null,
    disagrees: sides.some((photo) => photo.label_check === "disagrees"),
    warnings: [...new Set(sides.map(warningOf).filter(Boolean))],
  };
}

const cards = new Map();
photos.forEach((photo, index) => {
  photo.index = index;
  const key = photo.card ?? index;
  cards.set(key, [...(cards.get(key) ?? []), photo]);
});

export const specimens = [...cards.values()]
  .map(gather)
  .sort((a, b) => (b.score ?? -1) - (a.score ?? -1));
specimens.forEach((specimen, index) => {
  specimen.rank = index + 1;
});
