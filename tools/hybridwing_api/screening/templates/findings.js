// The viewer's evidence: the wings as the model saw them, beside the typical ones.

import { element } from "dom";
import { call, remarks, scoreOf, secondParent } from "parts";
import { isFlagged, model, picturesOf } from "specimens";

const MOST_TYPICAL = 3;

function figure(image, className, ...caption) {
  return (
    image.src &&
    element("figure", { className }, element("img", image), element("figcaption", {}, ...caption))
  );
}

function seen(photo) {
  const { wings, heat } = picturesOf(photo);
  const title = model.sees_wings ? "Its wings, each side in one pose" : "The model's view";
  const key = [element("span", { className: "key" }), "Evidence, none to most"];
  return [
    figure({ src: wings, alt: title }, model.sees_wings ? "wide" : "", title),
    figure({ src: heat ?? wings, alt: "Heat map", className: heat ? "" : "unlit" }, "", ...key),
  ];
}

const italic = (name) => element("i", {}, name);

// A side's own reason, which holds no names: it gets those of that side. They are the headline's,
// or else it says first how they differ.
function reason(specimen, photo) {
  const names = { "{first}": photo.subspecies, "{second}": secondParent(specimen, photo) };
  const own = Object.values(names).filter(Boolean);
  const headline = [specimen.main.subspecies, secondParent(specimen, specimen.main)];
  const lead = own.some((name) => !headline.includes(name))
    ? ["This side alone looks like ", italic(own.join(" × ")), ". "]
    : [];
  const sentence = photo.reasons[isFlagged(specimen) ? "flagged" : "clear"].split(/(\{\w+\})/);
  return [...lead, ...sentence.map((part) => (names[part] ? italic(names[part]) : part))];
}

function typical(specimen, photo) {
  const [first, ...rivals] = (photo.subspecies ? photo : specimen.main).mentioned;
  const parents = [photo, specimen.main].map((side) => secondParent(specimen, side));
  const likely = [first, specimen.main.subspecies, ...parents];
  const names = new Set([...likely, ...(photo.label_names ?? []), ...rivals]);
  const figures = [...names].map((name) => {
    const view = [photo.view, "dorsal", "ventral"].find((side) => model.typical[`${name} ${side}`]);
    const image = { src: model.typical[`${name} ${view}`], alt: `Typical ${name}` };
    return figure(image, "", "Typical ", italic(name), view === "ventral" && ", from below");
  });
  return figures.filter(Boolean).slice(0, MOST_TYPICAL);
}

function chance([name, share]) {
  const percent = `${Math.round(100 * share)}%`;
  const bar = element("div", { className: "bar", style: `width: ${percent}` });
  return element("div", { className: "chance" }, italic(name), bar, element("span", {}, percent));
}

export function findings(specimen, photo) {
  const facts = [
    photo.mount,
    photo.view,
    specimen.photos.length > 1 &&
      photo.score !== null &&
      `this side scores ${photo.score.toFixed(3)}`,
  ];
  const marks = photo.over_threshold && " The score depends most on the marks lit in green.";
  return element(
    "div",
    { className: isFlagged(specimen) ? "flagged" : "" },
    scoreOf(specimen),
    element("small", {}, ` ${facts.filter(Boolean).join(", ")}`),
    call(specimen),
    element("p", { className: "call soft" }, ...reason(specimen, photo), marks),
    ...remarks(specimen),
    element("div", { className: "plates" }, ...seen(photo)),
    element("div", { className: "plates" }, ...typical(specimen, photo)),
    ...photo.probabilities.map(chance),
  );
}
