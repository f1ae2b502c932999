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
  const { values, rows } = answersOf(suite);
  const setsOf = (row) => rows[suite.rows.indexOf(row)];
  const hasAnswers = (row) => setsOf(row)[0].answers.some((each) => each.length > 0);
  const usual = suite.rows.find(hasAnswers) ?? suite.rows.find((row) => row.kind === "own") ?? suite.rows[0];
  const row = named(suite.rows, address.model ?? usual.id, "model");
  const set = named(setsOf(row), address.perturbation ?? CONTROL, "perturbation");
  const task = address.task == null ? null : named(suite.tasks, address.task, "task");

  const every = suite.tasks.map((each, place) => ({ task: each, asked: set.asked[place], wrong: set.wrong[place], answers: set.answers[place] }));
  const parts = every.filter((part) => !task || part.task === task);
  const held = parts.flatMap((part) => part.answers.map((answer) => ({ answer, task: part.task })));
  const here = { suite: suite.id, view: "misses", model: row.id, perturbation: address.perturbation };
  const card = (each) => answerCard(each.answer, values, each.task, { ...here, task: each.task.id, question: values[each.answer.id] });
  const count = html("p", { id: "count" }, countText(row, set, task, parts), " ", sampleText(set, total(parts, "wrong"), held.length));

  if (address.question != null) {
    const one = held.find(({ answer }) => values[answer.id] === address.question);
    if (!one) throw new NotFound(`This page has no wrong answer of ${row.name} to the question “${address.question}”.`);
    return [count, card(one), html("p", {}, link({ ...here, task: address.task }, {}, "Show them all"))];
  }

  const [search, list] = searchable("Search", (now) => {
    const words = ({ answer }) => [answer.question, answer.prediction, ...answer.answers, ...(answer.replies ?? [])].map((place) => values[place]).join("\n");
    const found = held.filter((each) => matches(words(each), now));
    const searched = `The search finds ${numeral(found.length)} of the ${numeral(held.length)} on this page.`;
    return [now.find && html("p", { role: "status" }, searched), paged(found, card, now)];
  });
  // Another model may lack this perturbation, so its list starts again from the control.
  const sharedByAll = suite.rows.every((each) => setsOf(each).some(({ id }) => id === set.id));
  const taskOptions = every.map((part) => [part.task.id, `${part.task.name} (${numeral(part.wrong)} wrong)`]);
  return [
    controls(
      choice("Model", "model", suite.rows.map(modelOption), row.id, { page: null, perturbation: sharedByAll ? address.perturbation : null }),
      setsOf(row).length > 1 && choice("Perturbation", "perturbation", setsOf(row).map(({ id, name }) => [id, name]), set.id, { page: null, model: row.id }),
      suite.tasks.length > 1 && choice("Task", "task", [["", "All"], ...taskOptions], task?.id ?? "", { page: null, model: row.id }),
      held.length > 0 && search,
    ),
    count,
    task?.about && lead(`It asks: ${task.about}`),
    list,
  ];
}

function modelOption(row) {
  return [row.id, row.kind === "reference" ? `${row.name} (ref)` : row.name];
}

function total(parts, key) {
  return parts.reduce((sum, part) => sum + part[key], 0);
}

function countText(row, set, task, parts) {
  const [wrong, asked] = [total(parts, "wrong"), total(parts, "asked")];
  const where = [task && ` of ${taskTitle(task)}`, set.id !== CONTROL && ` under ${set.name}`, hasSeeds(row) && [" with ", term("seed"), ` ${set.seed}`]];
  if (asked === 0) return [html("b", {}, row.name), " was asked no question", where, "."];
  return [html("b", {}, row.name), " got ", html("b", {}, `${numeral(wrong)} of ${numeral(asked)}`), " questions", where, " ", term("miss", "wrong"), "."];
}

function sampleText(set, wrong, held) {
  if (wrong === 0) return "";
  if (held === 0) return WHY_NONE[set.whyNone];
  if (held < wrong) return `This page holds ${numeral(held)} of them, drawn at random from each task.`;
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
    last > 1 && html("nav", { class: "pages", "aria-label": "Pages" }, number > 1 && turn(number - 1, "Previous"), range, number < last && turn(number + 1, "Next")),
  ];
}
