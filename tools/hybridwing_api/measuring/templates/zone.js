// A zone's figures: its clines, and its map. Each species has a panel of its own.

import { counted } from "dom";
import {
  bottomAxis,
  canvas,
  colourOf,
  leftAxis,
  line,
  marginFor,
  marker,
  scale,
  shape,
  text,
  widthOf,
  wrapped,
} from "svg";

const ROW = 16;
const FAINT = "#c4c9cd";
const KM_PER_DEGREE = 111.2;
const MOST_SPREAD = 150; // With more pies than this, moving them apart would hide the map.

const shifted = (y, ...parts) => shape("g", { transform: `translate(0 ${y})` }, ...parts);
const heading = (x, species) =>
  species ? [text(x, 18, `H. ${species}`, { "font-style": "italic", "font-weight": "bold" })] : [];
const speciesOf = (rows) => [...new Set(rows.map((row) => row.species))];

// Each panel is [its height, its parts].
function stacked(width, label, panels) {
  let top = 0;
  const placed = panels.map(([height, parts]) => {
    top += height;
    return shifted(top - height, ...parts);
  });
  return canvas(width, Math.max(top, ROW), label, placed);
}

export const labelOf = ({ name, kind, counted: what, rest }) =>
  kind === "index" ? `${name} (0 = ${rest}, 1 = ${what})` : `${name}: ${what}`;

function curve(cline, x, y, [first, last]) {
  const [start, end] = cline.ends;
  // A step has no width: it is drawn as one, and dashed.
  const width = cline.width[0] ?? (last - first) / 1e4;
  const steps = Array.from({ length: 201 }, (_, step) => {
    const at = first + ((last - first) * step) / 200;
    const height = start + (end - start) / (1 + Math.exp((-4 * (at - cline.centre[0])) / width));
    return `${x.at(at).toFixed(1)} ${y.at(height).toFixed(1)}`;
  });
  return { d: `M${steps.join("L")}`, "stroke-dasharray": cline.width[0] ? "none" : "5 3" };
}

export function clines(width, zone, chosen, title) {
  const placed = zone.sites.filter((site) => site.along !== null);
  const seen = chosen.flatMap(({ name }) => placed.flatMap((site) => site.found[name]?.[1] ?? []));
  const hasIndex = chosen.some(({ kind }) => kind === "index");
  const upTitle = hasIndex ? (chosen.length > 1 ? "Frequency, or index" : "Index") : "Frequency";

  function panel(species) {
    const sites = placed.filter((site) => site.species === species);
    const shown = chosen.flatMap((character) =>
      zone.clines
        .filter(
          (cline) => cline.species === species && cline.trait === character.name && cline.specimens,
        )
        .map((cline) => ({ ...cline, character, colour: colourOf(character.number) })),
    );
    const fitted = shown.filter((cline) => cline.centre);
    const [top, bottom] = [30 + 9 * fitted.length, 30 + 9 * fitted.length + Math.min(280, width)];
    const y = scale([0, 1, ...seen], bottom, top);
    const left = marginFor(y);
    const x = scale(
      placed.map((site) => site.along),
      left,
      width - 16,
    );
    const points = shown.flatMap(({ character, colour }) =>
      sites.flatMap((site) => {
        if (!site.found[character.name]) return [];
        const [count, share, low, high] = site.found[character.name];
        const size = Math.min(0.6 + 0.2 * Math.sqrt(count), 2.2);
        const dot = marker(0, 0, character.number);
        dot.setAttribute(
          "transform",
          `translate(${x.at(site.along)} ${y.at(share)})scale(${size})`,
        );
        if (chosen.length > 1 || low === null) return [dot];
        const [from, to] = [low, high].map((end) => Math.min(bottom, Math.max(top, y.at(end))));
        const d = `M${x.at(site.along)} ${from}V${to}`;
        return [shape("path", { d, stroke: colour, "stroke-opacity": 0.4 }), dot];
      }),
    );
    const curves = fitted.flatMap((cline, place) => {
      const paint = { stroke: cline.colour, "stroke-width": 2, fill: "none" };
      const [centre, low, high] = cline.centre.map(x.at);
      const level = 30 + 9 * place;
      return [
        shape("path", { ...curve(cline, x, y, [sites[0].along, sites.at(-1).along]), ...paint }),
        shape("path", { d: `M${low} ${level}H${high}M${centre} ${level - 4}v8`, ...paint }),
      ];
    });
    let height = bottom + 42;
    const legend = shown.flatMap(({ character, summary, specimens }) => {
      const words = `${labelOf(character)}; ${summary}; n\u00a0=\u00a0${specimens}`;
      const key = marker(22, height + ROW - 4, character.number);
      const rows = wrapped(words, width - 44).map((row) => {
        height += ROW;
        return text(34, height, row);
      });
      return [key, ...rows];
    });
    const axes = [bottomAxis(x, bottom, title), leftAxis(y, left, upTitle)];
    return [height + 14, [heading(left, species), ...axes, points, curves, legend]];
  }

  return stacked(width, `Clines along ${title}`, speciesOf(placed).map(panel));
}

function pie({ x, y, radius }, share, colour) {
  const turn = 2 * Math.PI * Math.min(Math.max(share, 0), 0.9999);
  const [endX, endY] = [x + radius * Math.sin(turn), y - radius * Math.cos(turn)];
  const d = `M${x} ${y}v${-radius}A${radius} ${radius} 0 ${+(turn > Math.PI)} 1 ${endX} ${endY}z`;
  const disc = { cx: x, cy: y, r: radius };
  return [
    shape("circle", { ...disc, fill: "white" }),
    shape("path", { d, fill: colour }),
    shape("circle", { ...disc, fill: "none", stroke: "#333333", "stroke-width": 0.8 }),
  ];
}

// Pies that would hide each other are pushed apart, within the frame.
function spread(pies, [left, top, right, bottom]) {
  for (let round = 0; round < 80 && pies.length <= MOST_SPREAD; round++) {
    pies.forEach((one, place) => {
      for (const other of pies.slice(0, place)) {
        const [across, down] = [one.x - other.x || Math.cos(place), one.y - other.y];
        const apart = Math.hypot(across, down);
        const push = Math.max(0, one.radius + other.radius + 1.5 - apart) / (2 * apart);
        Object.assign(one, { x: one.x + push * across, y: one.y + push * down });
        Object.assign(other, { x: other.x - push * across, y: other.y - push * down });
      }
      one.x = Math.min(Math.max(one.x, left + one.radius), right - one.radius);
      one.y = Math.min(Math.max(one.y, top + one.radius), bottom - one.radius);
    });
  }
}

function scaleBar(x, y, pixelsPerKm, longest) {
  const power = 10 ** Math.floor(Math.log10(longest / pixelsPerKm));
  const km = power * [5, 2, 1].find((times) => times * power * pixelsPerKm <= longest);
  const bar = { d: `M${x} ${y - 4}v4h${km * pixelsPerKm}v-4`, stroke: "black", fill: "none" };
  return [
    shape("path", { ...bar, class: "scale-bar" }),
    text(x + km * pixelsPerKm + 6, y + 1, `${Number(km.toPrecision(1))} km`),
  ];
}

// North is up, and a kilometre is as long across as up at the middle latitude.
export function map(width, zone, character) {
  const located = zone.sites.filter((site) => site.coordinates);
  const [north, east] = [0, 1].map((axis) => {
    const all = located.map((site) => site.coordinates[axis]).sort((a, b) => a - b);
    return { middle: (all[0] + all.at(-1)) / 2, span: Math.max(all.at(-1) - all[0], 0.02) };
  });
  const narrowing = Math.max(Math.cos((north.middle * Math.PI) / 180), 0.05);
  const [left, top, right, rim] = [76, 28, width - 16, width / 22];
  const perDegree = Math.min(
    (right - left - 2 * rim) / (east.span * narrowing),
    (0.62 * width) / north.span,
  );
  const bottom = top + Math.max(north.span * perDegree + 2 * rim, 140);
  const axis = ({ middle }, start, end, pixels) => {
    const reach = Math.abs(end - start) / pixels / 2;
    return scale([middle - reach, middle + reach], start, end, 0);
  };
  const x = axis(east, left, right, perDegree * narrowing);
  const y = axis(north, bottom, top, perDegree);
  const countAt = (site) => site.found[character?.name]?.[0] ?? site.specimens;
  const most = located.reduce((count, site) => Math.max(count, countAt(site)), 1);
  const radiusOf = (count) =>
    (width / 120) * (1 + 2 * Math.sqrt((count - 1) / Math.max(most - 1, 9))) + 1;
  const colour = character ? colourOf(character.number) : FAINT;

  function panel(species) {
    const pies = located
      .filter((site) => site.species === species)
      .map((site) => {
        const home = { x: x.at(site.coordinates[1]), y: y.at(site.coordinates[0]) };
        const share = site.found[character?.name]?.[1];
        return { ...home, home, share, radius: radiusOf(countAt(site)) };
      });
    spread(pies, [left, top, right, bottom]);
    const frame = line(`M${left} ${top}H${right}V${bottom}`, FAINT);
    const axes = [bottomAxis(x, bottom, "Longitude (°)"), leftAxis(y, left, "Latitude (°)")];
    const leads = pies.map(({ home, ...at }) => line(`M${home.x} ${home.y}L${at.x} ${at.y}`));
    const discs = pies.flatMap((at) =>
      at.share === undefined ? pie(at, 1, FAINT) : pie(at, at.share, colour),
    );
    const bar = scaleBar(left, bottom + 54, perDegree / KM_PER_DEGREE, (right - left) / 3);
    return [bottom + 68, [heading(left, species), frame, ...axes, leads, discs, bar]];
  }

  const keys = [...new Set([1, most])].map((count) => [
    radiusOf(count),
    0,
    FAINT,
    counted(count, "specimen"),
  ]);
  if (character) {
    const isUnknown = located.some((site) => !site.found[character.name]);
    keys.unshift(
      [6, 1, colour, `${character.name}: ${character.counted}`],
      [6, 0, colour, character.rest],
      ...(isUnknown ? [[6, 1, FAINT, "not known"]] : []),
    );
  }
  const pitch = 2 * Math.max(6, radiusOf(most)) + 4;
  let [at, level] = [16, pitch / 2];
  const legend = keys.flatMap(([radius, share, fill, words]) => {
    const length = 2 * radius + 22 + widthOf(words);
    if (at > 16 && at + length > width) [at, level] = [16, level + pitch];
    at += length;
    const start = at - length;
    const disc = pie({ x: start + radius, y: level, radius }, share, fill);
    return [...disc, text(start + 2 * radius + 5, level + 4, words)];
  });
  const panels = [...speciesOf(located).map(panel), [level + pitch / 2 + 6, legend]];
  return stacked(width, "Map of the sites", panels);
}
