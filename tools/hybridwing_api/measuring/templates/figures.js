// Each figure, at a given width. Those with specimens in them list where they lie, as `spots`.

import {
  bottomAxis,
  canvas,
  centred,
  image,
  leftAxis,
  line,
  marginFor,
  marker,
  scale,
  shape,
  text,
  widthOf,
  within,
} from "svg";

const ROW = 18;
const HALO = {
  stroke: "white",
  "stroke-width": 5,
  "stroke-linejoin": "round",
  "paint-order": "stroke",
};
const captionOf = (group) => `${group.name} (${group.points.length || "typical wings"})`;
const STAR = "m0-9l2.4 6l6.4.3l-5 4l1.7 6.2l-5.5-3.6l-5.5 3.6l1.7-6.2l-5-4l6.4-.3z";
const styleOf = (group) => (group.named ? { "font-style": "italic" } : {});
const widest = (groups) => Math.max(0, ...groups.map((group) => widthOf(captionOf(group))));
const pointsOf = (groups) => groups.flatMap((group) => group.points);

function withSpots(width, height, label, spots, ...parts) {
  const markers = spots.map(({ x, y, point }) => marker(x, y, point.number));
  return Object.assign(canvas(width, height, label, ...parts, markers), { spots });
}

// Larger groups are drawn first, so that they hide no small one. A star is a parent's typical wings.
export function scatter(width, chosen, across, up, typical = []) {
  const hasPlace = (point) => point[across.key] !== null;
  const groups = chosen
    .map((group) => ({ ...group, points: group.points.filter(hasPlace) }))
    .filter((group) => group.points.length);
  const bottom = Math.min(0.85 * width, 460);
  const bySize = [...groups].sort((a, b) => b.count - a.count);
  const points = pointsOf(bySize);
  const values = ({ key }) => [...points, ...typical].map((point) => point[key]);
  const y = scale(values(up), bottom, 14);
  const x = scale(values(across), marginFor(y), width - 16);
  const stars = typical.flatMap((parent) => {
    const [left, top] = [x.at(parent[across.key]), y.at(parent[up.key])];
    const side = left > width / 2 ? -1 : 1;
    const style = { ...styleOf(parent), "text-anchor": side > 0 ? "start" : "end", ...HALO };
    const star = shape("path", { d: `M${left} ${top}${STAR}`, fill: "white", stroke: "black" });
    const backing = shape("circle", { cx: left, cy: top, r: 11, fill: "white", opacity: 0.8 });
    return [backing, star, text(left + 14 * side, top + 4, captionOf(parent), style)];
  });
  const spots = points.map((point) => ({
    x: x.at(point[across.key]),
    y: y.at(point[up.key]),
    point,
  }));
  const columnWidth = widest(groups) + 28;
  const columns = Math.max(1, Math.floor((width - 20) / columnWidth));
  const legend = groups.flatMap((group, place) => {
    const left = 20 + (place % columns) * columnWidth;
    const top = bottom + 60 + Math.floor(place / columns) * ROW;
    return [
      marker(left, top - 4, group.number),
      text(left + 10, top, captionOf(group), {
        ...styleOf(group),
        ...within(captionOf(group), width - 40),
      }),
    ];
  });
  const height = bottom + 56 + Math.ceil(groups.length / columns) * ROW;
  const axes = [bottomAxis(x, bottom, across.title), leftAxis(y, x.start, up.title)];
  const label = `${up.title} against ${across.title}`;
  const figure = withSpots(width, height, label, spots, ...axes, legend);
  figure.append(...stars);
  return figure;
}

const meanIndex = ({ points }) =>
  points.reduce((sum, point) => sum + point.index, 0) / points.length;

// Each parent's pattern stands over its end of the index.
export function strips(width, groups, parents, title) {
  const [first, pitch, golden] = [112, 58, 0.618];
  const bottom = first + 8 + pitch * groups.length;
  const x = scale([0, 1, ...pointsOf(groups).map((point) => point.index)], 24, width - 16);
  const ordered = [...groups].sort((a, b) => meanIndex(a) - meanIndex(b));
  const spots = ordered.flatMap((group, row) =>
    group.points.map((point, place) => {
      const jitter = (0.5 + place * golden) % 1;
      return { x: x.at(point.index), y: first + 30 + pitch * row + 28 * jitter, point };
    }),
  );
  const ends = parents.flatMap(({ name, count, drawing }, end) => {
    const middle = Math.min(Math.max(x.at(end), 62), width - 62);
    return [
      image(middle - 34, 6, 68, drawing),
      text(middle, 92, name, { ...centred, "font-style": "italic", ...within(name, 116) }),
      text(middle, 106, count ? `mean of ${count}` : "typical wings", centred),
    ];
  });
  // The guides pause at each name.
  const guides = ordered.flatMap((_, row) =>
    [0, 1].map((end) => line(`M${x.at(end)} ${first + 26 + pitch * row}v${pitch - 18}`, "#cccccc")),
  );
  const names = ordered.map((group, row) =>
    text(16, first + 21 + pitch * row, captionOf(group), styleOf(group)),
  );
  const axis = bottomAxis(x, bottom, title);
  return withSpots(width, bottom + 46, title, spots, ends, guides, names, axis);
}

const colourKey = (palette, y) =>
  Object.entries(palette).flatMap(([name, colour], place) => [
    shape("path", { d: `M${8 + 100 * place} ${y}h10v10h-10z`, fill: `rgb(${colour})` }),
    text(22 + 100 * place, y + 9, name),
  ]);

function tiles(width, palette, label, items, least, height, draw) {
  const columns = Math.max(1, Math.floor(width / least));
  const parts = items.flatMap((item, place) =>
    draw(
      item,
      ((place % columns) + 0.5) * (width / columns),
      8 + Math.floor(place / columns) * height,
    ),
  );
  const bottom = 8 + Math.ceil(items.length / columns) * height;
  return canvas(width, bottom + ROW + 4, label, parts, colourKey(palette, bottom));
}

export function changes(width, palette, components) {
  const draw = ({ title, drawings }, x, y) => [
    text(x, y + 12, title, { ...centred, "font-weight": "bold" }),
    ...drawings.flatMap((drawing, place) => [
      image(x - 156 + 106 * place, y + 18, 100, drawing),
      text(x - 102 + 106 * place, y + 140, ["−2 SD", "mean", "+2 SD"][place], centred),
    ]),
  ];
  return tiles(width, palette, "What each component changes", components, 340, 160, draw);
}

export function means(width, palette, groups) {
  const least = Math.max(150, widest(groups) + 12);
  return tiles(width, palette, "Mean patterns", groups, least, 178, (group, x, y) => [
    image(x - 68, y, 136, group.drawing),
    text(x, y + 160, captionOf(group), { ...centred, ...styleOf(group) }),
  ]);
}
