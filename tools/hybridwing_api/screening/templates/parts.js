// What a card and the viewer both show of a specimen.

import { amend, decisionOf } from "decisions";
import { element } from "dom";
import { isFlagged } from "specimens";

const CHOICES = { hybrid: "Hybrid", pure: "Pure", unsure: "Unsure" };

export const scoreOf = (specimen) =>
  element("span", { className: "score" }, specimen.score?.toFixed(3) ?? "no score");

// Choosing the same again takes the decision back.
export function choose(specimen, decision) {
  amend(specimen, { decision: decisionOf(specimen).decision === decision ? "" : decision });
}

export function choices(specimen) {
  const buttons = Object.entries(CHOICES).map(([value, title]) =>
    element("button", { value, onclick: () => choose(specimen, value) }, title),
  );
  const group = element("div", { className: "choices", specimen }, ...buttons);
  markChoice(group);
  return group;
}

export function markChoice(group) {
  const { decision } = decisionOf(group.specimen);
  for (const button of group.children)
    button.setAttribute("aria-pressed", button.value === decision);
}

// The runner-up is a parent only where the model itself flagged the photo and named one.
export const secondParent = (specimen) =>
  isFlagged(specimen) && specimen.main.flagged ? specimen.main.second_subspecies : "";

export function call(specimen) {
  const { subspecies, looks_like: looksLike } = specimen.main;
  if (!subspecies) return null;
  const second = secondParent(specimen);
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

export function remarks(specimen) {
  const { label, label_check: check } = specimen.main;
  const verdict =
    check === "unknown" && specimen.score !== null ? ", a name that the model does not know" : "";
  const labelled = specimen.disagrees
    ? element("p", { className: "note" }, `The wings contradict the label, ${label}.`)
    : label && element("small", {}, `Labelled ${label}${verdict}`);
  return [
    labelled,
    ...specimen.warnings.map((warning) => element("p", { className: "note" }, warning)),
  ];
}
