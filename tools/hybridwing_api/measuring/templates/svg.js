// Drawing. A figure carries all its own styles, so that it looks the same once it is saved.

const COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #111111 #d4b000 #56b4e9 #882255".split(" ");
const SHAPES = [
  "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "m-3-3h6v6h-6z",
  "m0-4.2l4 7h-8z",
  "m0-4.4l4 4.4l-4 4.4l-4-4.4z",
  "m0 4.2l4-7h-8z",
  "m-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z",
  "m4.2 0l-7 4v-8z",
];

// XML can't hold control characters or half of a surrogate pair, even as escapes.
const NOT_IN_XML = /[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;
const printable = (value) => String(value).replace(/\s/g, " ").replace(NOT_IN_XML, "\uFFFD");

// Children are appended as text, so no label can become markup.
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, printable(value));
  for (const child of children.flat()) {
    node.append(child instanceof Node ? child : printable(child));
  }
  return node;
}

export const text = (x, y, words, more = {}) => shape("text", { x, y, ...more }, words);
export const centred = { "text-anchor": "middle" };
export const line = (d, stroke = "black") => shape("path", { d, stroke, fill: "none" });

export function image(x, y, width, url) {
  const node = shape("image", { x, y, width, height: (width * 208) / 192 });
  node.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", url);
  return node;
}

export const colourOf = (number) => COLOURS[number % COLOURS.length];

// Groups that share a colour differ in shape.
export function marker(x, y, number) {
  const paint = { fill: colourOf(number), "fill-opacity": 0.75 };
  const d = `M${x.toFixed(1)} ${y.toFixed(1)}${SHAPES[number % SHAPES.length]}`;
  return shape("path", { d, ...paint });
}

export function canvas(width, height, label, ...children) {
  const font = { "font-family": "Helvetica, Arial, sans-serif", "font-size": 12 };
  const frame = {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": label,
  };
  return shape(
    "svg",
    { ...frame, ...font },
    shape("rect", { width, height, fill: "white" }),
    ...children,
  );
}

const ruler = new OffscreenCanvas(1, 1).getContext("2d");
ruler.font = "12px Helvetica, Arial, sans-serif";
export const widthOf = (words) => ruler.measureText(words).width;

export function wrapped(words, width) {
  const rows = [];
  for (const word of words.split(" ")) {
    const fits = rows.length && widthOf(`${rows.at(-1)} ${word}`) <= width;
    rows.push(fits ? `${rows.pop()} ${word}` : word);
  }
  return rows;
}

const signed = (value) => String(value).replace("-", "−");

// From values to pixels, with round ticks.
export function scale(values, start, end, spare = 0.04) {
  const least = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  const most = values.reduce((a, b) => Math.max(a, b), least);
  const margin = most > least ? spare * (most - least) : 0.5;
  const [low, high] = [least - margin, most + margin];
  const rough = (high - low) / Math.max(6, Math.abs(end - start) / 70);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= rough);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) =>
    Number(((first + place) * step).toPrecision(12)),
  );
  const at = (value) => start + ((value - low) / (high - low)) * (end - start);
  return { at, ticks, start, end };
}

const widestTick = ({ ticks }) => Math.max(0, ...ticks.map((tick) => widthOf(signed(tick))));
// Where a left axis must lie to leave room for its ticks and its title.
export const marginFor = (axis) => Math.max(56, widestTick(axis) + 32);

// A tick has no number where that would run into its neighbour's, or off the figure.
export function bottomAxis(axis, y, title) {
  const { at, ticks, start, end } = axis;
  const every = Math.ceil((widestTick(axis) + 8) / (at(ticks[1]) - at(ticks[0]))) || 1;
  const fits = (tick, place) =>
    place % every === 0 && at(tick) + widthOf(signed(tick)) / 2 < end + 14;
  return [
    line(`M${start} ${y}H${end}${ticks.map((tick) => `M${at(tick)} ${y}v4`).join("")}`),
    ...ticks.filter(fits).map((tick) => text(at(tick), y + 17, signed(tick), centred)),
    text((start + end) / 2, y + 36, title, { ...centred, ...within(title, end - start) }),
  ];
}

// Squeezes words that would not fit.
export const within = (words, length) =>
  widthOf(words) > length ? { textLength: length, lengthAdjust: "spacingAndGlyphs" } : {};

export const leftAxis = ({ at, ticks, start, end }, x, title) => [
  line(`M${x} ${start}V${end}${ticks.map((tick) => `M${x} ${at(tick)}h-4`).join("")}`),
  ...ticks.map((tick) => text(x - 7, at(tick) + 4, signed(tick), { "text-anchor": "end" })),
  text(-(start + end) / 2, 16, title, {
    ...centred,
    ...within(title, start - end),
    transform: "rotate(-90)",
  }),
];

export function save(svg, name) {
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
}
