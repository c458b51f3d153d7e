// The large photo: the original if that file is at hand, and otherwise the report's own copy.

import { byId } from "dom";
import { picturesOf } from "specimens";

const LEAST_ZOOM = 2.5;
const PAN_STEP = 0.2;
let wanted = null;

export function showPhoto(photo) {
  const { original, sharp, photo: small } = picturesOf(photo);
  byId("stage").classList.remove("zoomed");
  byId("large").hidden = !small;
  byId("large").src = sharp ?? small ?? "data:,";
  byId("source").textContent = `${photo.filename}: ${small ? "the report's copy" : "no picture"}`;
  byId("zoom").disabled = !small;
  wanted = original;
  if (!original) return;
  const full = new Image();
  full.onload = () => {
    if (wanted !== original) return;
    byId("large").src = original;
    byId("source").textContent = `${photo.filename}: the original`;
  };
  full.src = original;
}

// Moves a zoomed photo by a step, and says whether it is zoomed.
export function pan(across, down) {
  const stage = byId("stage");
  stage.scrollBy(across * PAN_STEP * stage.clientWidth, down * PAN_STEP * stage.clientHeight);
  return stage.classList.contains("zoomed");
}

// `x` and `y` are the point to bring to the middle, as shares of the stage.
export function toggleZoom(x = 0.5, y = 0.5) {
  const stage = byId("stage");
  stage.style.setProperty(
    "--zoomed",
    `${Math.max(byId("large").naturalWidth, LEAST_ZOOM * stage.clientWidth)}px`,
  );
  stage.classList.toggle("zoomed");
  stage.scrollTo(
    x * stage.scrollWidth - stage.clientWidth / 2,
    y * stage.scrollHeight - stage.clientHeight / 2,
  );
}
