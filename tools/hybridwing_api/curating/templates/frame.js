// The report's frame. It stays loaded behind the other steps, since it is what keeps decisions.csv whole.

import { address } from "asking";
import { byId } from "dom";

const frame = byId("report");
let loaded = null; // Which screening it shows.
let loading = Promise.resolve();

export const saveDecisions = () => loading.then(() => frame.contentWindow.saveDecisions?.());

// It is never reloaded under her hands, unless she asks for that.
export async function showScreening(screening, isAsked) {
  const isWorking = isAsked ? frame.contentWindow.saveDecisions : true;
  if (screening === loaded && isWorking) return;
  if (!frame.hidden && !isAsked) {
    byId("newer").hidden = false;
    return;
  }
  loaded = screening;
  byId("newer").hidden = true;
  await saveDecisions();
  loading = new Promise((resolve) => frame.addEventListener("load", resolve, { once: true }));
  frame.contentWindow.location.replace(
    screening ? address("report", { screening }) : "about:blank",
  );
  await loading;
}

// Such as "2 in conflict"; empty if there are none.
export function conflicts() {
  const count = frame.contentDocument?.getElementById("conflicts");
  return count && !count.hidden ? count.textContent : "";
}

export function showFrame(isShown) {
  frame.hidden = !isShown;
  byId("step").hidden = isShown;
  if (!isShown) byId("newer").hidden = true;
  else if (document.activeElement !== frame) {
    const { contentDocument: report } = frame;
    (report.querySelector("dialog[open] button") ?? report.getElementById("summary"))?.focus({
      preventScroll: true,
    });
  }
}
