// Wires the page together. The app draws each step, and every button says what it does:
// `data-step` shows a step, `data-do` posts its form, and `data-pick` and `data-browse` look through folders.

import { ask, complain, inTurn, place, STOPPED } from "asking";
import { byId } from "dom";
import { conflicts, saveDecisions, showFrame, showScreening } from "frame";
import { showJob } from "job";

const LOOK_EVERY = 700; // Milliseconds.
let step = "";
let status = {};
let drawnAt = {}; // The status that the step was drawn for.
let wanted = "folder";
let hasQuit = false;

// The app has escaped every name and cell in it.
const fetchPart = async (path, query) => (await ask(path, { query })).text();

async function readStatus() {
  const former = status;
  status = await (await ask("status")).json();
  showJob(status.progress);
  byId("collection").textContent = status.name;
  byId("new-photos").textContent = status.new ? `${status.new} new` : "";
  document.title = `${status.name} – hybridwing`;
  if (status.problem && status.problem !== former.problem) complain(status.problem);
}

function keepInput(old, fresh) {
  if (old.type !== "checkbox") fresh.value = old.value;
  else if (old.value === fresh.value) fresh.checked = old.checked;
}

// Drawing the same step again keeps the keyboard's place, what is unfolded, and what she is typing.
function draw(html, isSame) {
  const main = byId("step");
  const focused = main.contains(document.activeElement) && document.activeElement;
  const unfolded = [...main.querySelectorAll("details[open]")].map(({ id }) => id);
  const fields = [...main.querySelectorAll("[data-keep] :is(input, select)[id]")];
  main.innerHTML = html;
  for (const field of fields) if (byId(field.id)) keepInput(field, byId(field.id));
  for (const id of isSame ? unfolded : []) byId(id)?.setAttribute("open", "");
  if (!isSame) main.scrollTop = 0;
  if (isSame && focused) byId(focused.id)?.focus({ preventScroll: true });
  if (!isSame || document.activeElement === document.body) main.focus({ preventScroll: true });
}

function showConflicts() {
  if (!byId("unsettled")) return;
  byId("unsettled").hidden = !conflicts();
  byId("unsettled").firstElementChild.textContent = conflicts();
}

async function show(name) {
  const isSame = name === step;
  step = name;
  document.querySelector("nav").hidden = byId("collection").hidden = !status.name;
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.step === name ? "step" : null;
  }
  if (!isSame) showFrame(false);
  if (!isSame) byId("step").replaceChildren();
  if (name === "welcome") return draw(await fetchPart("welcome"), isSame);
  if (name === "teach" || name === "measure") await saveDecisions();
  await readStatus();
  drawnAt = status;
  if (name === "review" && status.screening) {
    draw("<p>Opening the report…</p>", isSame);
    await showScreening(status.screening, true);
    showFrame(true);
  }
  draw(await fetchPart(`steps/${name}`), isSame);
  showConflicts();
  await readStatus(); // Each step looks for new photos.
}

async function enter(collection) {
  await saveDecisions();
  place.collection = collection;
  history.replaceState(null, "", `#${collection}`);
  status = {};
  await readStatus();
  await show(status.step);
}

async function browse(path) {
  byId("listing").innerHTML = await fetchPart("folders", { path, wanted });
  if (!byId("picker").open) byId("picker").showModal();
  complain();
  (byId("picker").querySelector(".list button") ?? byId("use-folder") ?? byId("path")).focus();
}

async function act({ do: action, then }, fields) {
  await saveDecisions();
  const reply = await (await ask(`do/${action}`, { fields })).json();
  byId("picker").close();
  complain();
  if (action === "quit") {
    hasQuit = true;
    document.body.replaceChildren(byId("step"));
    byId("step").hidden = false;
    byId("step").innerHTML =
      "<h2>hybridwing has quit</h2><p>Your work is saved. You can close this tab.</p>";
  } else if (reply.collection) await enter(reply.collection);
  else if (step === "review") await readStatus();
  else await show(then ?? step);
}

addEventListener("submit", (event) => {
  const { submitter: button, target: form } = event;
  if (button.formMethod === "dialog") return;
  event.preventDefault();
  const data = new FormData(form, button);
  const isBrowsing = "browse" in button.dataset;
  inTurn(() => (isBrowsing ? browse(data.get("path")) : act(button.dataset, [...data])));
});

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.step) {
    complain(status.problem);
    inTurn(() => show(button.dataset.step));
  } else if (button?.dataset.pick) {
    wanted = button.dataset.pick;
    inTurn(() => browse(button.value));
  }
});

// An option is kept as soon as it is set, and shows in the command.
addEventListener("change", ({ target: { form } }) => {
  if (!form?.dataset.keep) return;
  const fields = [...new FormData(form)];
  inTurn(async () => {
    await ask(`do/${form.dataset.keep}`, { fields });
    const fresh = new DOMParser().parseFromString(await fetchPart(`steps/${step}`), "text/html");
    byId("commands")?.replaceChildren(fresh.getElementById("commands")?.textContent);
  });
});

byId("dismiss").addEventListener("click", () => {
  complain();
  if (status.problem) inTurn(() => ask("do/dismiss", { fields: [] }));
});
byId("show-newer").addEventListener("click", () => inTurn(() => show("review")));

async function look() {
  const { changes, progress } = drawnAt;
  await readStatus();
  if (changes !== status.changes && !["welcome", "choose"].includes(step) && !byId("step").hidden) {
    inTurn(async () => {
      await show(step);
      if (progress && !status.problem) (byId("comparison") ?? byId("outcome"))?.scrollIntoView();
    });
  }
  await showScreening(status.screening, false);
  showConflicts();
}

async function keepLooking() {
  if (hasQuit) return;
  if (status.name && !document.body.classList.contains("waiting")) {
    await look().catch((error) => {
      if (error.message === STOPPED) showJob(null);
      if (!hasQuit) complain(error.message);
    });
  }
  setTimeout(keepLooking, LOOK_EVERY);
}

inTurn(async () => {
  try {
    if (place.collection) await enter(place.collection);
  } finally {
    if (!status.name) await show("welcome");
  }
});
keepLooking();
