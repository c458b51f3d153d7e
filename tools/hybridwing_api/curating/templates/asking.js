// Asking the app, and saying on the page why it could not answer.

import { byId } from "dom";

export const STOPPED =
  "hybridwing is not running. Start it again, and it opens where you left off.";
const key = new URLSearchParams(location.search).get("key");
// The tab's own collection is in its address, so that a reload keeps it.
export const place = { collection: location.hash.slice(1) || byId("collection").dataset.latest };

export const address = (path, more = {}) =>
  `${path}?${new URLSearchParams({ key, collection: place.collection, ...more })}`;

// With `fields`, it is a POST. Throws an error whose message is a sentence for the page.
export async function ask(path, { query, fields } = {}) {
  const options = fields && { method: "POST", body: JSON.stringify(fields) };
  const response = await fetch(address(path, query), options).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// No sentence takes the last one away.
export function complain(sentence = "") {
  const box = byId("picker").open ? byId("picker").lastElementChild : byId("problem");
  const words = sentence.replace(
    /^(?!hybridwing)[a-z]+ /,
    (word) => word[0].toUpperCase() + word.slice(1),
  );
  (box.querySelector("p") ?? box).textContent = words;
  box.hidden = !sentence;
}

let queue = Promise.resolve();

// One thing at a time, in the order in which she did them.
export function inTurn(work) {
  queue = queue.then(async () => {
    document.body.classList.add("waiting");
    await work().catch((error) => complain(error.message));
    document.body.classList.remove("waiting");
  });
}
