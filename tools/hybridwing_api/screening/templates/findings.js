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

// The sentence holds no names of its own. It gets those of the headline, so the two can't disagree.
function reason(specimen) {
  const { reasons, subspecies } = specimen.main;
  const names = { "{first}": subspecies, "{second}": secondParent(specimen) };
  return reasons[isFlagged(specimen) ? "flagged" : "clear"]
    .split(/(\{\w+\})/)
    .map((part) => (names[part] ? element("i", {}, names[part]) : part));
}

function typical(specimen, photo) {
  const [first, ...rivals] = specimen.main.mentioned;
  const names = new Set([first, secondParent(specimen), ...(photo.label_names ?? []), ...rivals]);
  const figures = [...names].map((name) => {
    const view = [photo.view, "dorsal", "ventral"].find((side) => model.typical[`${name} ${side}`]);
    const image = { src: model.typical[`${name} ${view}`], alt: `Typical ${name}` };
    return figure(
      image,
      "",
      "Typical ",
      element("i", {}, name),
      view === "ventral" && ", from below",
    );
  });
  return figures.filter(Boolean).slice(0, MOST_TYPICAL);
}

function chance([name, share]) {
  const percent = `${Math.round(100 * share)}%`;
  const bar = element("div", { className: "bar", style: `width: ${percent}` });
  return element(
    "div",
    { className: "chance" },
    element("i", {}, name),
    bar,
    element("span", {}, percent),
  );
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
    element("p", { className: "call soft" }, ...reason(specimen), marks),
    ...remarks(specimen),
    element("div", { className: "plates" }, ...seen(photo)),
    element("div", { className: "plates" }, ...typical(specimen, photo)),
    ...photo.probabilities.map(chance),
  );
}
