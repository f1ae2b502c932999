"use strict";

// Empty cells go last in either direction.
function sortBy(heading) {
  const table = heading.closest("table");
  const body = table.tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  const order = heading.getAttribute("aria-sort");
  const scores = [...body.rows].some((row) => "number" in cell(row).dataset) && heading.cellIndex > 0;
  const descending = order ? order === "ascending" : scores;
  table.querySelectorAll("[aria-sort]").forEach((th) => th.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const compare = (a, b) => {
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
    const gap = a.dataset.number - b.dataset.number;
    const sign = Number.isNaN(gap) ? a.textContent.localeCompare(b.textContent, "en", { numeric: true }) : gap;
    return descending ? -sign : sign;
  };
  body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b))));
  body.querySelectorAll(".break").forEach((row) => row.classList.remove("break"));
}

// Text is only ever appended as text, never parsed as HTML.
function element(tag, children, className = "") {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function card(miss, [columns, ...rows]) {
  const facts = [
    ["Task", miss.task],
    ["Question", miss.question],
    ["Instruction", miss.instruction],
    ["Answer", miss.answer],
    ["Model said", miss.prediction],
    ["Generated", miss.raw],
    ["Miss", [miss.kind, miss.error ?? miss.reason].filter(Boolean).join(": ")],
  ].filter(([, text]) => text != null);
  const lines = rows.map((row, index) => {
    const role = index + 1 === miss.answer_row ? "answer" : index + 1 === miss.predicted_row ? "predicted" : "";
    return element("tr", [role, ...row].map((text) => element("td", [text])), role);
  });
  const head = element("tr", ["", ...columns].map((text) => element("th", [text])));
  return element("article", [
    element("dl", facts.flatMap(([name, text]) => [element("dt", [name]), element("dd", [text])])),
    element("div", [element("table", [head, ...lines])], "scroll"),
  ]);
}

function browse({ sets, tables }) {
  const PAGE = 10;
  const form = document.getElementById("filters");
  const more = document.getElementById("more");
  const { model, perturbation, task, search } = form.elements;
  let shown = PAGE;

  function offer(select, values) {
    const kept = select.value;
    const option = (value) => new Option(value || "all", value, false, value === kept);
    select.replaceChildren(...[...new Set(values)].map(option));
  }

  function draw() {
    const own = sets.filter((set) => set.model === model.value);
    offer(perturbation, own.map((set) => set.perturbation));
    const { misses, total } = own.find((set) => set.perturbation === perturbation.value);
    offer(task, ["", ...misses.map((miss) => miss.task)]);
    const words = search.value.toLowerCase();
    const found = misses.filter(
      (miss) =>
        (!task.value || miss.task === task.value) &&
        [miss.question, miss.answer, miss.prediction].join(" ").toLowerCase().includes(words),
    );
    const sample = misses.length < total ? `, an even sample of all ${total}` : "";
    document.getElementById("count").textContent = `${found.length} of ${misses.length} wrong answers${sample}.`;
    document.getElementById("misses").replaceChildren(...found.slice(0, shown).map((miss) => card(miss, tables[miss.table_digest])));
    more.hidden = found.length <= shown;
  }

  for (const event of ["input", "change"]) {
    form.addEventListener(event, () => {
      shown = PAGE;
      draw();
    });
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    shown += PAGE;
    draw();
  });
  offer(model, sets.map((set) => set.model));
  draw();
}

for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
const data = document.getElementById("data");
if (data) browse(JSON.parse(data.textContent));
