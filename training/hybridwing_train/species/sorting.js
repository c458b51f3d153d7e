// Sorts the species table by the heading that is chosen; a second choice reverses it.

const table = document.getElementById("species");
const headings = [...table.tHead.rows[0].cells];

function sortBy(heading, column) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[column].textContent;
  const byName = (a, b) => sign * text(a).localeCompare(text(b));
  // A dash is no number, and goes last either way.
  const number = (row) =>
    Number.isNaN(Number(text(row))) ? Number.MAX_VALUE : sign * Number(text(row));
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort(column ? (a, b) => number(a) - number(b) : byName));
}

headings.forEach((heading, column) => {
  heading.firstChild.addEventListener("click", () => sortBy(heading, column));
  // A browser leaves a heading that is partly in view where it is, half under the row names.
  heading.addEventListener("focusin", () =>
    heading.scrollIntoView({ block: "nearest", inline: "nearest" }),
  );
});
