// The terms of the page. Each is explained where it appears, and again under the view that uses it.
"use strict";

const TERMS = {
  suite: ["Suite", "A set of tables with questions about them, and a way to score the answers."],
  task: ["Task", "One kind of question in a suite."],
  overall: [
    "Overall score",
    "The mean of a model's scores on the suites, from 0 to 1. Each suite counts equally, and its " +
      "splits share its part. A model that lacks a suite has no overall score.",
  ],
  rank: [
    "Rank",
    "One plus the number of models that are significantly better, in a paired test on the same " +
      "tables. A range such as 2–4 gives the places that the data allows.",
  ],
  interval: [
    "95% interval",
    "The range in which the figure would plausibly lie on other tables of the same kind. It " +
      "includes the spread between seeds, if a model was run with several.",
  ],
  revision: [
    "Revision",
    "The version of the suite's questions. Scores on different revisions cannot be compared.",
  ],
  split: [
    "Split",
    "One way to divide the suite's tasks into those that models train on (iid) and those held out (cross).",
  ],
  quick: [
    "Quick",
    "The small size of a suite, with few questions for each task and little training.",
  ],
  paper: [
    "Paper",
    "The full size of a suite, with the questions and the training of the BioTabQA paper.",
  ],
  limit: [
    "Limit",
    "Each task was cut to this many questions, so the scores are on a sample of the suite.",
  ],
  dev: ["Dev", "These are the development tables, which are for tuning, and not the test tables."],
  iid: [
    "iid",
    "The tasks that a model is trained on, if it is trained at all. They are asked about new tables.",
  ],
  cross: [
    "cross",
    "The tasks that are held out of training. They show whether a model carries over to new kinds of question.",
  ],
  seen: ["†", "The model was trained on this task, or on tasks of this group."],
  reference: [
    "Reference run",
    "A run that ships with tabqa-bench, on the same questions. It holds scores, but no answers.",
  ],
  published: [
    "Published score",
    "A figure from someone else's paper. It is not ranked with these runs, or tested against them.",
  ],
  seed: [
    "Seed",
    "The number that fixes a run's random choices. A model that was run with several is shown as their mean.",
  ],
  perturbation: [
    "Perturbation",
    "A change to the table, the question or the instruction, made to see whether the answers survive it.",
  ],
  control: ["Control", "The same questions without any perturbation."],
  change: [
    "Change",
    "The score under a perturbation, less the control's. A star and a filled dot mean that a " +
      "paired test finds it significant: red for a loss, green for a gain.",
  ],
  changed: ["Changed", "The share of answers that differ from the control's."],
  robust: [
    "Robust",
    "Of the questions that were right under the control, the share that still are.",
  ],
  paired: [
    "Paired",
    "The number of questions that were asked under the perturbation, which leaves out those whose answer it could change. Its change is on these alone.",
  ],
  obedience: [
    "Obedience",
    "The share of answers that are right for the prompt that was swapped in.",
  ],
  consistency: [
    "Consistency",
    "Some questions come in sets that differ in one detail. This is the share of sets in which every answer is right.",
  ],
  errors: [
    "Errors",
    "Questions on which the model failed, over all seeds and perturbations. They count as wrong.",
  ],
  cut_off: ["Cut off", "Replies that reached the token limit. They count as wrong."],
  refused: ["Refused", "Replies that the model or a filter declined. They count as wrong."],
  empty: ["Empty", "Replies with no answer outside their reasoning. They count as wrong."],
  gave_up: [
    "Gave up",
    "Questions on which the prompting strategy ended without an answer. They count as wrong.",
  ],
  dollars: ["Dollars", "The price of answering all of the suite's questions once."],
  tokens_per_question: [
    "Tokens a question",
    "The tokens that were sent and received, as a mean over the questions.",
  ],
  median_seconds: ["Latency", "How long the median question waited for its replies."],
  questions_per_second: [
    "Questions a second",
    "How fast the model answered. It depends on the run's hardware, which each model's page names.",
  ],
  train_seconds: [
    "Training time",
    "How long the model took to train. It depends on the run's hardware, which each model's page names.",
  ],
  miss: ["Wrong answer", "Any answer that is short of full marks under the suite's metric."],
};

// Those that the view being drawn has used.
const usedTerms = new Set();

function useTerm(key) {
  usedTerms.add(key);
  return TERMS[key];
}

function explain(button, [name, meaning]) {
  const box = document.getElementById("explanation");
  box.replaceChildren(html("b", {}, name), meaning);
  box.showPopover();
  const { left, bottom } = button.getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - box.offsetWidth - 12;
  box.style.left = `${scrollX + Math.max(12, Math.min(left, furthest))}px`;
  box.style.top = `${scrollY + bottom + 6}px`;
}

function explainer(explanation, attributes, content) {
  const onclick = (event) => explain(event.currentTarget, explanation);
  const onblur = () => document.getElementById("explanation").hidePopover();
  return html("button", { title: explanation[1], onclick, onblur, ...attributes }, content);
}

// A word in a sentence, which explains itself when it is pressed.
function term(key, text = TERMS[key][0].toLowerCase()) {
  return explainer(useTerm(key), { class: "term" }, text);
}

// The question mark beside a heading. `explanation` is a name and its meaning.
function questionMark(explanation) {
  const attributes = { class: "ask", "aria-label": `What is ${explanation[0]}?` };
  return explainer(explanation, attributes, html("span", {}, "?"));
}

function glossary() {
  if (usedTerms.size === 0) return null;
  const entries = Object.keys(TERMS).filter((key) => usedTerms.has(key));
  const entry = ([name, meaning]) => html("div", {}, html("dt", {}, name), html("dd", {}, meaning));
  return [
    html("h2", {}, "Terms"),
    html(
      "dl",
      { class: "glossary" },
      entries.map((key) => entry(TERMS[key])),
    ),
  ];
}
