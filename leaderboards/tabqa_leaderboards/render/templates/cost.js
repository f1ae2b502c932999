// A suite's scores against what they cost.
"use strict";

const COSTS = [
  "dollars",
  "tokens_per_question",
  "median_seconds",
  "questions_per_second",
  "train_seconds",
];
const AXIS_NAMES = {
  median_seconds: "Latency in seconds",
  train_seconds: "Training time in seconds",
};

function costTab(suite, address) {
  const having = (key) => suite.rows.filter((row) => row.cells[key]);
  const measures = COSTS.filter((key) => having(key).length > 0).map((id) => ({ id }));
  if (measures.length === 0) return emptyState("No run on this suite recorded a time or a cost.");
  const studied = suite.rows.some((row) => row.kind === "own")
    ? suite.rows.filter((row) => row.kind === "own")
    : suite.rows;
  const usual =
    measures.find(({ id }) => studied.filter((row) => row.cells[id]).length > studied.length / 2) ??
    measures[0];
  const measure = named(measures, address.cost ?? usual.id, "measure of cost").id;
  const ownFirst = [...having(measure)].sort((a, b) => (a.kind !== "own") - (b.kind !== "own"));
  const points = ownFirst.map((row) => ({ row, cost: row.cells[measure], score: row.cells.score }));
  const lacking = suite.rows.length - points.length;
  const best = measure === "questions_per_second" ? "right" : "left";
  const costColumns = measures.map(({ id }) => ({
    ...termColumn(id),
    ascending: id !== "questions_per_second",
  }));
  return [
    lead(
      `Each model's score against what it cost, so the top ${best} is best. The line through a dot is its `,
      term("interval"),
      ".",
      lacking > 0 && ` The plot leaves out ${counted(lacking, "model")} without this figure.`,
    ),
    controls(
      choice(
        "Cost",
        "cost",
        measures.map(({ id }) => [id, TERMS[id][0]]),
        measure,
      ),
    ),
    scatter(points, AXIS_NAMES[measure] ?? TERMS[measure][0], suite.metric),
    modelTable("Costs", [nameColumn(), metricColumn(suite), ...costColumns], suite.rows),
  ];
}
