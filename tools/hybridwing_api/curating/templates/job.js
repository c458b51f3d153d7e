// The bar that shows how far a job has come.

import { byId } from "dom";

function timeLeft(seconds) {
  if (seconds < 55) return `about ${Math.max(5, 5 * Math.round(seconds / 5))} seconds left`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90
    ? `about ${minutes} minute${minutes === 1 ? "" : "s"} left`
    : `about ${Math.round(minutes / 30) / 2} hours left`;
}

export function showJob(progress) {
  byId("job").hidden = !progress;
  if (!progress) return;
  const { title, done, total, seconds_left: left } = progress;
  const isCounting = done < total;
  const count =
    isCounting && `${done.toLocaleString("en")} of ${total.toLocaleString("en")} photos`;
  const parts = [
    count || (total && "all photos read, finishing"),
    isCounting && left && timeLeft(left),
  ];
  const detail = parts.filter(Boolean).join(", ");
  byId("job-words").textContent = detail ? `${title}: ${detail}` : `${title}…`;
  if (isCounting) byId("job-progress").value = done / total;
  else byId("job-progress").removeAttribute("value");
}
