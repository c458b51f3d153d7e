// The ranked cards, and the controls that choose among them.

import { decisionOf, hasConflict, isLeft } from "decisions";
import { byId, element } from "dom";
import { call, choices, remarks, scoreOf } from "parts";
import { decidable, isFlagged, limits, model, photos, picturesOf, specimens } from "specimens";
import { isExported } from "store";

// Only a page of cards is in the document at first, which keeps thousands of photos quick.
const PAGE = 36;
const FILTERS = {
  all: () => true,
  left: isLeft,
  conflicts: hasConflict,
  flagged: isFlagged,
  clear: (specimen) => specimen.score !== null && !isFlagged(specimen),
  disagrees: (specimen) => specimen.disagrees,
  unfamiliar: (specimen) => specimen.isUnfamiliar,
  decided: (specimen) => decisionOf(specimen).decision,
  unexported: (specimen) => !specimen.photos.every(isExported),
  problems: (specimen) => specimen.warnings.length,
};
const folded = (text) => text.normalize("NFC").toLowerCase();
export const list = { matches: [], onOpen: () => {} };

function wordsOf(specimen) {
  specimen.words ??= folded(
    specimen.photos
      .flatMap((photo) => [
        photo.filename,
        specimen.title,
        photo.source,
        photo.label,
        photo.own_label,
        photo.status,
        photo.looks_like,
        photo.over_threshold && photo.second_subspecies,
      ])
      .filter(Boolean)
      .join(" "),
  );
  return `${specimen.words} ${folded(Object.values(decisionOf(specimen)).join(" "))}`;
}

// A row without a photo has a card only while it needs choosing or exporting.
const hasCard = (each) => !each.isAbsent || hasConflict(each) || FILTERS.unexported(each);

function card(specimen) {
  if (specimen.isAbsent) {
    const title = element("h3", {}, specimen.title);
    const header = element("header", {}, title, element("small", {}, "a row without a photo"));
    return element("article", {}, header, choices(specimen));
  }
  const pictures = specimen.photos.flatMap((photo) => {
    const urls = picturesOf(photo);
    return [
      [urls.photo, "Photo"],
      [urls.wings, model.sees_wings ? "Wings found" : "Model's view"],
    ];
  });
  const images = pictures.map(([src, alt]) => src && element("img", { src, alt }));
  const tick = {
    type: "checkbox",
    className: "tick",
    ariaLabel: `Tick ${specimen.title}`,
    checked: specimen.isTicked,
    onclick: ({ target }) => {
      specimen.isTicked = target.checked;
    },
  };
  const open = {
    className: "open",
    ariaLabel: `Open ${specimen.title}`,
    onclick: () => list.onOpen(specimen),
  };
  return element(
    "article",
    { className: isFlagged(specimen) ? "flagged" : "" },
    element(
      "header",
      {},
      element("input", tick),
      specimen.score !== null && element("small", {}, `${specimen.rank}`),
      element("h3", {}, specimen.title),
      scoreOf(specimen),
    ),
    element("button", open, ...(images.some(Boolean) ? images : ["No picture"])),
    call(specimen),
    ...remarks(specimen),
    choices(specimen),
  );
}

export function showMore(count = PAGE) {
  const shown = byId("cards").childElementCount;
  byId("cards").append(...list.matches.slice(shown, shown + count).map(card));
  byId("more").hidden = shown + count >= list.matches.length;
}

function summarise() {
  const count = (test) => specimens.filter(test).length;
  const noun = specimens.length < photos.length ? "specimens" : "photos";
  const others = [
    [count(FILTERS.disagrees), "with a doubted label"],
    [count(FILTERS.unfamiliar), "of another species or a rare cross"],
    [count((specimen) => specimen.score === null), "could not be judged"],
  ];
  const alarms = model.pure_scores.filter((score) => score > limits.threshold).length;
  byId("level").textContent = limits.threshold.toFixed(3);
  byId("rate").textContent =
    `(flags ${alarms} of ${model.pure_scores.length} held-out pure photos)`;
  byId("summary").textContent =
    `${[`${count(isFlagged)} of ${specimens.length} ${noun} flagged`, ...others.filter(([n]) => n).map((part) => part.join(" "))].join("; ")}.`;
  byId("showing").textContent =
    list.matches.length < specimens.length ? `Showing ${list.matches.length}.` : "";
}

export function showMatches(count = PAGE) {
  // A cross may be pasted from a card, or typed with an x.
  const wanted = folded(byId("search").value)
    .split(/[\s×]+/)
    .filter((word, place) => word && !(place && word === "x"));
  const found = (specimen) => wanted.every((word) => wordsOf(specimen).includes(word));
  list.matches = decidable.filter(hasCard).filter(FILTERS[byId("filter").value]).filter(found);
  summarise();
  byId("cards").replaceChildren();
  showMore(count);
}

// Gives the keyboard a specimen's card; or, if a filter now hides that, the card in its place.
export function focusCard(specimen, formerPlace) {
  const own = list.matches.indexOf(specimen);
  const place = own < 0 ? Math.min(formerPlace, list.matches.length - 1) : own;
  showMore(Math.max(place + 1 - byId("cards").childElementCount, 0));
  byId("cards").children[place]?.querySelector("button").focus();
}

export function scrollToMatches() {
  const top = byId("showing").getBoundingClientRect().top - byId("controls").offsetHeight - 16;
  if (top < 0) scrollBy(0, top);
}
