// Deciding many of the specimens that are shown, as one step.

import { amendAll, decisionOf, hasConflict } from "decisions";
import { byId, counted } from "dom";
import { list } from "list";

const KINDS = {
  undecided: ["Shown and undecided", (each) => !decisionOf(each).decision],
  shown: ["All shown", () => true],
  ticked: ["Ticked", (each) => each.isTicked],
};

// A conflict needs a choice of its own.
const chosen = (kind) =>
  list.matches.filter((each) => !each.isAbsent && KINDS[kind][1](each) && !hasConflict(each));

export function countMany() {
  if (!byId("many").open) return;
  for (const option of byId("many-which").options) {
    option.textContent = `${KINDS[option.value][0]} (${chosen(option.value).length})`;
  }
}

// Returns what to say of it; nothing if no specimen was chosen.
export function decideMany(decision) {
  const many = chosen(byId("many-which").value);
  if (!many.length) return null;
  const name = byId("many-name").value.trim();
  for (const specimen of many) specimen.isTicked = false;
  for (const tick of document.querySelectorAll(".tick:checked")) tick.checked = false;
  amendAll(many, { decision, ...(name && decision && { name }) });
  return `${counted(many.length, "specimen")}: now ${decision || "undecided"}${name && decision && `, ${name}`}.`;
}

byId("many").addEventListener("toggle", countMany);
byId("cards").addEventListener("change", () => {
  byId("many-which").value = "ticked";
  countMany();
});
