// How a suite's scores change under perturbations: all of them side by side, or one in full.
"use strict";

const HELD = ["changed", "robust", "paired", "obedience"];

function robustnessTab(suite, address) {
  if (suite.perturbations.length === 0) {
    return emptyState(
      "No model was run under a ",
      term("perturbation"),
      " on this suite. Add one with ",
      html("code", {}, "run --perturb"),
      ".",
    );
  }
  // A perturbation's `changes` are on all tasks, and then on each group.
  const scopes = ["", ...suite.groups].map((id) => ({ id }));
  const scope = scopes.indexOf(named(scopes, address.group ?? "", "group of tasks"));
  const chosen =
    address.perturbation && named(suite.perturbations, address.perturbation, "perturbation");
  const shown = chosen ? [chosen] : suite.perturbations;
  const rows = suite.rows.filter((row) => shown.some((each) => under(suite, row, each)));
  const control = {
    id: "control",
    heading: "Control",
    explanation: useTerm("control"),
    figure: (row) => [row.cells.score, ...row.groups][scope],
  };
  const changes = chosen ? columnsInFull(suite, chosen, scope) : columnsSideBySide(suite, scope);
  const perturbations = [
    ["", "All, side by side"],
    ...suite.perturbations.map(({ id, name }) => [id, name]),
  ];
  const groups = scopes.map(({ id }) => [id, id || "All"]);
  const unsorted = () => ({ sort: null, order: null });
  const table = modelTable(
    "Changes under perturbations",
    [nameColumn(), control, ...changes],
    rows,
    choice("Perturbation", "perturbation", perturbations, address.perturbation ?? "", unsorted),
    groups.length > 1 && choice("Tasks", "group", groups, address.group ?? ""),
  );
  return [
    lead(
      "The ",
      term("change"),
      " in each model's score under a ",
      term("perturbation"),
      ", with its ",
      term("interval"),
      ". A star marks a significant change. Choose a cell to see the wrong answers.",
    ),
    withArrowKeys(html("div", {}, table)),
    whatPerturbationsDo(shown.filter(({ about }) => about)),
  ];
}

function under(suite, row, perturbation) {
  return row.under[suite.perturbations.indexOf(perturbation)];
}

function columnsSideBySide(suite, scope) {
  const reach = reachOf(suite, suite.perturbations, scope);
  return suite.perturbations.map((perturbation) => {
    const content = (figure, { paired }) => {
      if (paired) useTerm("paired");
      return [
        html("div", {}, figureText(figure, "b")),
        track("change", figure, -reach, reach),
        paired && html("small", {}, `${paired.text} paired`),
      ];
    };
    return {
      ...changeColumn(suite, perturbation, scope, "number change-cell", content),
      heading: perturbation.name,
      explanation: perturbation.about && [perturbation.name, perturbation.about],
    };
  });
}

function columnsInFull(suite, perturbation, scope) {
  const reach = reachOf(suite, [perturbation], scope);
  const content = (figure) =>
    drawn(figureText(figure, "b"), track("change", figure, -reach, reach));
  const change = {
    ...changeColumn(suite, perturbation, scope, "score", content),
    heading: "Change",
    explanation: useTerm("change"),
    axis: () => axis([`-${reach}`, "0", `+${reach}`]),
  };
  if (scope > 0) return [change]; // the other figures are over all tasks
  const figure = (key) => (row) => under(suite, row, perturbation)?.[key];
  const keys = HELD.filter((key) => suite.rows.some(figure(key)));
  return [change, ...keys.map((key) => ({ ...termColumn(key), figure: figure(key) }))];
}

// Its cells are coloured by their verdicts, and lead to the wrong answers.
function changeColumn(suite, perturbation, scope, kind, content) {
  const cell = (figure, row) => {
    const misses = {
      suite: suite.id,
      view: "misses",
      model: row.id,
      perturbation: perturbation.id,
    };
    const attributes = { class: "cell", id: `cell-${row.id}-${perturbation.id}` };
    const inside = content(figure, under(suite, row, perturbation));
    return html("td", { class: `${kind} ${figure.verdict}` }, link(misses, attributes, inside));
  };
  const figure = (row) => under(suite, row, perturbation)?.changes[scope];
  return { id: `change-${perturbation.id}`, kind, ascending: true, figure, cell };
}

// How far the axis goes on each side of zero: a round number that holds every interval.
function reachOf(suite, perturbations, scope) {
  const changes = suite.rows.flatMap((row) =>
    perturbations.map((each) => under(suite, row, each)?.changes[scope]),
  );
  const furthest = Math.max(0, ...changes.filter(Boolean).flatMap(({ low, high }) => [-low, high]));
  return [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75].find((reach) => reach >= furthest) ?? 1;
}

function whatPerturbationsDo(perturbations) {
  const entry = ({ name, about }) => html("div", {}, html("dt", {}, name), html("dd", {}, about));
  return (
    perturbations.length > 0 && [
      html("h2", {}, "What each perturbation does"),
      html("dl", { class: "glossary" }, perturbations.map(entry)),
    ]
  );
}
