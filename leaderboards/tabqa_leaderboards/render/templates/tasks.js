// A suite's heat map of models and tasks, and what each task asks.
"use strict";

const LETTERS =
  "{a}, {b} and {c} are symptoms, {x} and {y} are signs, and {n} is a symptom that the answer lacks.";

function tasksTab(suite) {
  const scale = html("p", { class: "scale", "aria-hidden": true }, "0", html("span"), "1");
  const byGroup = [...suite.tasks].sort(
    (a, b) => suite.groups.indexOf(a.group) - suite.groups.indexOf(b.group),
  );
  const columns = [
    nameColumn(),
    ...byGroup.map((task) => taskColumn(suite, task, task === byGroup[0])),
  ];
  return [
    lead(
      "Each model's score on each ",
      term("task"),
      ". Choose a cell to see the ",
      term("miss", "wrong answers"),
      " behind it.",
    ),
    withArrowKeys(
      html(
        "div",
        { class: "heat-map", style: `--tasks: ${suite.tasks.length}` },
        modelTable("Scores by task", columns, suite.rows, scale),
      ),
    ),
    whatTasksAsk(suite),
  ];
}

function taskColumn(suite, task, isFirst) {
  const place = suite.tasks.indexOf(task);
  const meaning = [task.about, task.example && `For example: ${task.example}`]
    .filter(Boolean)
    .join(" · ");
  return {
    id: `task-${task.id}`,
    heading: task.name,
    explanation: meaning && [taskTitle(task), meaning],
    span: suite.groups.length > 0 ? task.group : undefined,
    kind: "number task",
    figure: (row) => ({
      text: row.tasks[place],
      value: Number(row.tasks[place]),
      mark: row.seen.includes(place) ? "†" : "",
    }),
    cell: (figure, row) => {
      const address = { suite: suite.id, view: "misses", model: row.id, task: task.id };
      const label = `${figure.text}: the wrong answers of ${row.name} on ${taskTitle(task)}`;
      const attributes = {
        class: "cell",
        id: `cell-${row.id}-${place}`,
        "aria-label": label,
        tabindex: isFirst ? 0 : -1,
      };
      return html(
        "td",
        { class: "number task heat", style: `--score: ${figure.value}` },
        link(address, attributes, figureText(figure)),
      );
    },
  };
}

function taskTitle(task) {
  return /^task \d+$/.test(task.name) ? task.name : `task ${task.name}`;
}

// Tab stops once in each row of a large grid, and the arrow keys go from cell to cell.
function withArrowKeys(grid) {
  const steps = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  grid.addEventListener("keydown", (event) => {
    if (!event.target.matches("a.cell") || !steps[event.key] || event.altKey || event.metaKey)
      return;
    const [down, right] = steps[event.key];
    const cell = event.target.parentElement;
    const rows = [...grid.querySelectorAll("tbody tr:not(.section)")];
    rows[rows.indexOf(cell.parentElement) + down]?.cells[cell.cellIndex + right]
      ?.querySelector("a.cell")
      ?.focus();
    event.preventDefault();
  });
  return grid;
}

function whatTasksAsk(suite) {
  const parts = [
    suite.groups.length > 0 && ["Group", (task) => html("td", {}, task.group)],
    suite.tasks.some((task) => task.about) && [
      "It asks",
      (task) => html("td", { class: "sentence" }, task.about),
    ],
    suite.tasks.some((task) => task.example) && [
      "For example",
      (task) => html("td", { class: "sentence" }, task.example),
    ],
    ["Questions", (task) => html("td", { class: "number" }, numeral(task.questions))],
  ].filter(Boolean);
  const head = html(
    "tr",
    {},
    html("th", { scope: "col", class: "name" }, "Task"),
    parts.map(([text]) => html("th", { scope: "col" }, text)),
  );
  const line = (task) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", class: "name" }, task.name),
      parts.map(([, cell]) => cell(task)),
    );
  const hasBlanks = suite.tasks.some((task) => /\{\w?\}/.test(task.about ?? ""));
  const hasLetters = suite.tasks.some((task) => /\{\w\}/.test(task.about ?? ""));
  return [
    html("h2", {}, "What each task asks"),
    hasBlanks && lead("Braces stand for findings from the table.", hasLetters && ` ${LETTERS}`),
    suite.textLeftOut && lead(LEFT_OUT),
    scrolling(
      "What each task asks",
      html(
        "table",
        { class: "asks" },
        html("thead", {}, head),
        html("tbody", {}, suite.tasks.map(line)),
      ),
    ),
  ];
}
