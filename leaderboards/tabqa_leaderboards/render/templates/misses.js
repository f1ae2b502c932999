// A model's wrong answers on a suite. The counts are of all of them, whatever sample the page holds.
"use strict";

const ANSWERS_A_PAGE = 10;
const LEFT_OUT = "This was run on its author's own files, whose text is left off the page.";
const WHY_NONE = {
  own: LEFT_OUT,
  scores: "This run was shared as scores alone, so the page has none of its answers.",
  damaged: "The file of its answers could not be read.",
  size: "They are left off to keep the page small.",
};

function missesTab(suite, address) {
  const { values } = answersOf(suite);
  const row = named(suite.rows, address.model ?? usualRow(suite).id, "model");
  const set = named(setsOf(suite, row), address.perturbation ?? CONTROL, "perturbation");
  const task = address.task == null ? null : named(suite.tasks, address.task, "task");
  const places = (task ? [task] : suite.tasks).map((each) => suite.tasks.indexOf(each));
  const total = (counts) => places.reduce((sum, place) => sum + counts[place], 0);
  const held = places.flatMap((place) =>
    set.answers[place].map((answer) => ({ answer, task: suite.tasks[place] })),
  );
  const sentences = [
    countText(row, set, task, total(set.wrong), total(set.asked)),
    " ",
    sampleText(set, total(set.wrong), held.length),
  ];
  const count = html("p", { id: "count" }, sentences);
  const here = {
    suite: suite.id,
    view: "misses",
    model: row.id,
    perturbation: address.perturbation,
  };
  const card = ({ answer, task }) =>
    answerCard(answer, values, task, { ...here, task: task.id, question: values[answer.id] });

  if (address.question != null) {
    const answers = held.map((each) => ({ ...each, id: values[each.answer.id] }));
    const one = named(answers, address.question, `wrong answer of ${row.name} to the question`);
    return [
      count,
      card(one),
      html("p", {}, link({ ...here, task: address.task }, {}, "Show them all")),
    ];
  }
  const [search, list] = searchable("Search", (now) => {
    const found = held.filter(({ answer }) => matches(searchedText(answer, values), now));
    const status = `The search finds ${numeral(found.length)} of the ${numeral(held.length)} on this page.`;
    return [now.find && html("p", { role: "status" }, status), paged(found, card, now)];
  });
  return [
    controls(missesChoices(suite, row, set, address), held.length > 0 && search),
    count,
    task?.about && lead(`It asks: ${task.about}`),
    list,
  ];
}

// A set is a row's misses under one perturbation. Its lists have an entry for each task.
function setsOf(suite, row) {
  return answersOf(suite).rows[suite.rows.indexOf(row)];
}

// The model that is shown if the address names none.
function usualRow(suite) {
  const hasAnswers = (row) => setsOf(suite, row)[0].answers.some((each) => each.length > 0);
  return (
    suite.rows.find(hasAnswers) ?? suite.rows.find((row) => row.kind === "own") ?? suite.rows[0]
  );
}

function searchedText({ question, prediction, answers, replies = [] }, values) {
  return [question, prediction, ...answers, ...replies].map((place) => values[place]).join("\n");
}

function missesChoices(suite, row, set, address) {
  const fromTheStart = () => ({ page: null, model: row.id });
  // A model that lacks this perturbation is shown under the control.
  const forModel = (model) => {
    const hasIt = setsOf(suite, named(suite.rows, model, "model")).some(({ id }) => id === set.id);
    return { page: null, perturbation: hasIt ? address.perturbation : null };
  };
  const perturbations = setsOf(suite, row).map(({ id, name }) => [id, name]);
  const tasks = suite.tasks.map(({ id, name }, place) => [
    id,
    `${name} (${numeral(set.wrong[place])} wrong)`,
  ]);
  return [
    choice("Model", "model", suite.rows.map(modelOption), row.id, forModel),
    perturbations.length > 1 &&
      choice("Perturbation", "perturbation", perturbations, set.id, fromTheStart),
    tasks.length > 1 &&
      choice("Task", "task", [["", "All"], ...tasks], address.task ?? "", fromTheStart),
  ];
}

function modelOption(row) {
  return [row.id, row.kind === "reference" ? `${row.name} (ref)` : row.name];
}

function countText(row, set, task, wrong, asked) {
  const where = [
    task && ` of ${taskTitle(task)}`,
    set.id !== CONTROL && ` under ${set.name}`,
    hasSeeds(row) && [" with ", term("seed"), ` ${set.seed}`],
  ];
  if (asked === 0) return [html("b", {}, row.name), " was asked no question", where, "."];
  return [
    html("b", {}, row.name),
    " got ",
    html("b", {}, `${numeral(wrong)} of ${numeral(asked)}`),
    " questions",
    where,
    " ",
    term("miss", "wrong"),
    ".",
  ];
}

function sampleText(set, wrong, held) {
  if (wrong === 0) return "";
  if (held === 0) return WHY_NONE[set.whyNone];
  if (held < wrong)
    return `This page holds ${numeral(held)} of them, drawn at random from each task.`;
  return wrong === 1 ? "It is on this page." : "All of them are on this page.";
}

function paged(items, draw, address) {
  const last = Math.max(1, Math.ceil(items.length / ANSWERS_A_PAGE));
  const number = Math.min(last, Math.max(1, parseInt(address.page, 10) || 1));
  const start = (number - 1) * ANSWERS_A_PAGE;
  const shown = items.slice(start, start + ANSWERS_A_PAGE);
  const turn = (to, text) => link({ ...address, page: to }, { class: "button" }, text);
  const range = `${numeral(start + 1)}–${numeral(start + shown.length)} of ${numeral(items.length)}`;
  return [
    shown.map(draw),
    last > 1 &&
      html(
        "nav",
        { class: "pages", "aria-label": "Pages" },
        number > 1 && turn(number - 1, "Previous"),
        range,
        number < last && turn(number + 1, "Next"),
      ),
  ];
}
