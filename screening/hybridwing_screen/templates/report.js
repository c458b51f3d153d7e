// Only a page of cards is in the document at first, which keeps thousands of photos quick.
const PAGE = 36;
const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const photos = JSON.parse(byId("photos").textContent);
const folded = (text) => text.normalize("NFC").toLowerCase();
photos.sort((a, b) => (b.score ?? -1) - (a.score ?? -1));
photos.forEach((photo, index) => {
  photo.rank = index + 1;
  photo.words = folded([photo.filename, photo.subspecies, photo.status].join(" "));
});

let threshold = model.threshold;
let matches = [];
const isFlagged = (photo) => photo.status === "ok" && photo.score > threshold;
const FILTERS = {
  all: () => true,
  flagged: isFlagged,
  clear: (photo) => photo.score !== null && !isFlagged(photo),
  problems: (photo) => photo.status !== "ok",
};

// Children are appended as text, so no file name can become markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function picture(source, caption) {
  return source && element("figure", {},
    element("img", { src: source, alt: caption }), element("figcaption", {}, caption));
}

function chance([name, share]) {
  const percent = `${Math.round(100 * share)}%`;
  return element("div", { className: "chance" }, element("i", {}, name),
    element("div", { className: "bar", style: `width: ${percent}` }), element("span", {}, percent));
}

function call(photo) {
  if (!photo.subspecies) return null;
  const [words, name] = isFlagged(photo)
    ? ["Possible hybrid: ", `${photo.subspecies} × ${photo.second_subspecies}`]
    : ["Looks like ", photo.subspecies];
  return element("p", { className: "call" }, words, element("i", {}, name));
}

function card(photo) {
  const judged = photo.score !== null;
  const damaged = photo.wing_quality !== null && photo.wing_quality < 0.6;
  const warning = photo.status !== "ok" ? photo.status : damaged && "The wings look torn or folded.";
  return element("article", { className: isFlagged(photo) ? "flagged" : "" },
    element("header", {},
      judged && element("small", {}, `${photo.rank}`),
      element("h3", {}, photo.filename),
      element("span", { className: "score" }, judged ? photo.score.toFixed(3) : "no score")),
    element("div", { className: "pictures" },
      picture(photo.photo, "Photo"), picture(photo.seen, model.seen), picture(photo.heat, "Heat map")),
    call(photo),
    ...photo.probabilities.map(chance),
    warning && element("p", { className: "note" }, warning));
}

function showMore() {
  const shown = byId("cards").childElementCount;
  byId("cards").append(...matches.slice(shown, shown + PAGE).map(card));
  byId("more").hidden = shown + PAGE >= matches.length;
}

function update() {
  const query = folded(byId("search").value.trim());
  matches = photos.filter(FILTERS[byId("filter").value]).filter((photo) => photo.words.includes(query));
  const alarms = model.pure_scores.filter((score) => score > threshold).length / model.pure_scores.length;
  const unjudged = photos.filter((photo) => photo.score === null).length;
  byId("level").textContent = threshold.toFixed(3);
  byId("rate").textContent = `(${Math.round(100 * alarms)}% false alarms on held-out photos)`;
  byId("summary").textContent = `${photos.filter(isFlagged).length} of ${photos.length} photos flagged`
    + (unjudged ? `; ${unjudged} could not be judged.` : ".")
    + (matches.length < photos.length ? ` Showing ${matches.length}.` : "");
  byId("cards").replaceChildren();
  showMore();
}

byId("threshold").value = threshold;
byId("threshold").addEventListener("input", (event) => {
  threshold = Number(event.target.value);
  update();
});
byId("filter").addEventListener("change", update);
byId("search").addEventListener("input", update);
byId("more").addEventListener("click", showMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "600px" })
  .observe(byId("more"));
update();
