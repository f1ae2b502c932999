// How a suite's scores change under perturbations: all of them side by side, or one in full.
"use strict";

const HELD = ["changed", "robust", "paired", "obedience"];

function robustnessTab(suite, address) {
  if (suite.perturbations.length === 0) {
    return emptyState("No model was run under a ", term("perturbation"), " on this suite. Add one with ", html("code", {}, "run --perturb"), ".");
  }
  const scopes = [{ id: "" }, ...(suite.groups.length > 1 ? suite.groups : []).map((id) => ({ id }))];
  const scope = scopes.indexOf(named(scopes, address.group ?? "", "group of tasks"));
  const chosen = address.perturbation && named(suite.perturbations, address.perturbation, "perturbation");
  const shown = chosen ? [chosen] : suite.perturbations;
  const under = (row, perturbation) => row.under[suite.perturbations.indexOf(perturbation)];
  const rows = suite.rows.filter((row) => shown.some((perturbation) => under(row, perturbation)));
  const changes = rows.flatMap((row) => shown.map((perturbation) => under(row, perturbation)?.changes[scope]));
  const reach = reachOf(changes.filter(Boolean));

  const changeColumn = (perturbation) => ({
    id: `change-${perturbation.id}`,
    heading: chosen ? "Change" : perturbation.name,
    explanation: chosen ? TERMS.change : perturbation.about && [perturbation.name, perturbation.about],
    kind: chosen ? "score" : "number change-cell",
    axis: chosen && (() => axis([`-${reach}`, "0", `+${reach}`])),
    ascending: true,
    figure: (row) => under(row, perturbation)?.changes[scope],
    cell: (figure, row) => {
      const parts = [figureText(figure, "b"), track("change", figure, -reach, reach)];
      const misses = { suite: suite.id, view: "misses", model: row.id, perturbation: perturbation.id };
      const paired = under(row, perturbation).paired;
      const content = chosen ? drawn(...parts) : [html("div", {}, parts[0]), parts[1], paired && html("small", {}, `${paired.text} paired`)];
      if (paired) useTerm("paired");
      const attributes = { class: "cell", id: `cell-${row.id}-${perturbation.id}` };
      return html("td", { class: `${figure.verdict} ${chosen ? "" : "number change-cell"}` }, link(misses, attributes, content));
    },
  });
  const heldKeys = chosen && scope === 0 ? HELD.filter((key) => rows.some((row) => under(row, chosen)[key])) : [];
  const columns = [
    nameColumn(),
    { id: "control", heading: "Control", explanation: useTerm("control"), figure: (row) => (scope === 0 ? row.cells.score : row.groups[scope - 1]) },
    ...shown.map(changeColumn),
    ...heldKeys.map((key) => ({ ...termColumn(key), figure: (row) => under(row, chosen)[key] })),
  ];
  const options = [["", "All, side by side"], ...suite.perturbations.map(({ id, name }) => [id, name])];
  const table = modelTable(
    "Changes under perturbations",
    columns,
    rows,
    choice("Perturbation", "perturbation", options, address.perturbation ?? "", { sort: null, order: null }),
    scopes.length > 1 && choice("Tasks", "group", scopes.map(({ id }) => [id, id || "All"]), address.group ?? ""),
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

// How far the axis goes on each side of zero: a round number that holds every interval.
function reachOf(changes) {
  const furthest = Math.max(0, ...changes.flatMap(({ low, high }) => [-low, high]));
  return [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75].find((reach) => reach >= furthest) ?? 1;
}

function whatPerturbationsDo(perturbations) {
  const entry = ({ name, about }) => html("div", {}, html("dt", {}, name), html("dd", {}, about));
  return perturbations.length > 0 && [html("h2", {}, "What each perturbation does"), html("dl", { class: "glossary" }, perturbations.map(entry))];
}
