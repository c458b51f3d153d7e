// What a card and the viewer both show of a specimen.

import { amend, decisionOf, impliedName, isDisputed, settle, versionsOf } from "decisions";
import { element, say } from "dom";
import { namesOf } from "entries";
import { isDoubted, isFlagged, overviewOf } from "specimens";

const CHOICES = { hybrid: "Hybrid", pure: "Pure", unsure: "Unsure" };

export const scoreOf = (specimen) =>
  element("span", { className: "score" }, specimen.score?.toFixed(3) ?? "no score");

// Choosing the same again takes the decision back.
export function choose(specimen, decision) {
  say();
  amend(specimen, { decision: decisionOf(specimen).decision === decision ? "" : decision });
}

export function choices(specimen) {
  const buttons = Object.entries(CHOICES).map(([value, title]) =>
    element("button", { value, onclick: () => choose(specimen, value) }, title),
  );
  const said = element("p", { className: "decided" });
  const conflict = element("div", { className: "conflict" });
  const group = element("div", { className: "choices", specimen }, conflict, said, ...buttons);
  markChoice(group);
  return group;
}

// The name that stands where none is typed, if the curator might not expect it.
function describeImplied(specimen, decision) {
  const { name, isSuggested } = impliedName(specimen);
  if (!isSuggested) {
    const kept = { pure: "It keeps its label", hybrid: "Its label counts as a parent" }[decision];
    return kept && specimen.disagrees && `${kept} unless you type a name.`;
  }
  if (decision !== "pure") return null;
  return name
    ? element("span", {}, "Taken as ", element("i", {}, name), ", the model's name")
    : "Type its name, or it teaches nothing.";
}

function describeDecision(specimen) {
  if (isDisputed(specimen)) return [];
  const entry = decisionOf(specimen);
  const typed = namesOf(entry);
  return [
    typed
      ? element("span", {}, "Named ", element("i", {}, typed))
      : describeImplied(specimen, entry.decision),
    entry.note && element("span", {}, `Note: ${entry.note}`),
  ];
}

function describeConflict(specimen) {
  const buttons = versionsOf(specimen).map((version) => {
    const onclick = () => {
      say();
      settle(specimen, version);
    };
    return element(
      "button",
      { onclick },
      element("small", {}, `${version.source}: `),
      version.words,
    );
  });
  return buttons.length ? [element("b", {}, "In conflict. Choose one:"), ...buttons] : [];
}

export function markChoice(group) {
  const [conflict, said, ...buttons] = group.children;
  const { decision } = decisionOf(group.specimen);
  conflict.replaceChildren(...describeConflict(group.specimen));
  said.replaceChildren(...describeDecision(group.specimen).filter(Boolean));
  for (const button of buttons) button.setAttribute("aria-pressed", button.value === decision);
}

// The runner-up is a parent only where the model itself flagged the photo and named one.
export const secondParent = (specimen, photo) =>
  isFlagged(specimen) && photo.over_threshold ? photo.second_subspecies : "";

export function call(specimen) {
  const { subspecies, looks_like: looksLike } = specimen.main;
  if (specimen.isUnfamiliar) {
    const words = isFlagged(specimen)
      ? "Possible hybrid: another species or a rare cross"
      : "Another species or a rare cross";
    return element("p", { className: "call" }, words);
  }
  if (!subspecies) return null;
  const second = secondParent(specimen, specimen.main);
  const words = isFlagged(specimen)
    ? `Possible hybrid${second ? ": " : ", nearest to "}`
    : "Looks like ";
  return element(
    "p",
    { className: "call" },
    words,
    element("i", {}, second ? `${subspecies} × ${second}` : looksLike),
  );
}

function labelOf({ main, score }) {
  if (!main.own_label) return null;
  const isUnknown =
    !main.decision &&
    main.label_check === "unknown" &&
    main.label === main.own_label &&
    score !== null;
  const cause = main.is_doubtful
    ? "a doubtful name"
    : main.subspecies && "not a subspecies that the model knows";
  const meant = main.meant?.length ? `. Did you mean ${main.meant.join(", ")}?` : "";
  return element(
    "small",
    {},
    `Labelled ${main.own_label}`,
    isUnknown && cause && `, ${cause}`,
    meant,
  );
}

// Where a crop was cut, with a link to its drawer's numbered overview.
function originOf(photo) {
  const { source, box_number: number, left, top, right, bottom } = photo;
  if (!source) return null;
  const overview = overviewOf(photo);
  const place = `No. ${number} in ${source}`;
  return element(
    "small",
    { className: "origin" },
    overview ? element("a", { href: overview, target: "_blank" }, place) : place,
    `, from (${left}, ${top}) to (${right}, ${bottom})`,
  );
}

function doubtsOf(specimen) {
  const doubted = specimen.photos.filter(isDoubted);
  const alike = Map.groupBy(doubted, ({ label, label_check: check }) => `${check} ${label}`);
  return [...alike.values()].map((photos) => {
    const wings = `The wings in ${photos.map(({ filename }) => filename).join(" and ")}`;
    return photos[0].label_check === "disagrees"
      ? `${wings} contradict the name ${photos[0].label}.`
      : `${wings} are like ${photos[0].label}, but seem to be of the other species.`;
  });
}

export function remarks(specimen) {
  // The call above already says what "unfamiliar" means.
  const warnings = specimen.warnings.filter((warning) => !warning.startsWith("unfamiliar"));
  const labels = specimen.photos.map(
    (photo) => `${photo.filename} is labelled ${photo.own_label || "nothing"}`,
  );
  if (specimen.hasTwoNames) warnings.push(`Is this one specimen? ${labels.join(", and ")}.`);
  if (specimen.isParted) {
    warnings.push(
      "Another butterfly seems to share its number or name. Give each its own number in your table. Until then, other commands take them for one: a decision holds for both, and two that differ teach nothing.",
    );
  }
  const notes = [...doubtsOf(specimen), ...warnings];
  return [
    labelOf(specimen),
    ...specimen.photos.map(originOf),
    ...notes.map((note) => element("p", { className: "note" }, note)),
  ];
}
