// Sorting the tables of report.html, which are written out whole.
"use strict";

// Empty cells go last in either direction.
function sortBy(heading) {
  const table = heading.closest("table");
  const body = table.tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  const order = heading.getAttribute("aria-sort");
  const scores =
    [...body.rows].some((row) => "number" in cell(row).dataset) && heading.cellIndex > 0;
  const descending = order ? order === "ascending" : scores;
  table.querySelectorAll("[aria-sort]").forEach((th) => th.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const compare = (a, b) => {
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
    const gap = a.dataset.number - b.dataset.number;
    const sign = Number.isNaN(gap)
      ? a.textContent.localeCompare(b.textContent, "en", { numeric: true })
      : gap;
    return descending ? -sign : sign;
  };
  body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b))));
  body.querySelectorAll(".break").forEach((row) => row.classList.remove("break"));
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
