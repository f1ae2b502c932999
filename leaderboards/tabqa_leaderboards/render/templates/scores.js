// A suite's ranking.
"use strict";

const FAILURES = ["errors", "cut_off", "refused", "empty", "gave_up"];

function scoresTab(suite) {
  const rows = [...suite.rows, ...suite.published];
  const groups = suite.groups.map((group, place) => ({
    id: `group-${group}`,
    heading: group,
    explanation: (group === "iid" || group === "cross") && useTerm(group),
    figure: (row) => row.groups[place],
  }));
  const metrics = suite.otherMetrics.map(({ name, group, about }, place) => ({
    id: `metric-${name}-${group}`,
    heading: suite.groups.length > 0 ? `${name}, ${group}` : name,
    explanation: about ? [name, about] : name === "consistency" && useTerm(name),
    figure: (row) => row.otherMetrics?.[place],
  }));
  const failures = FAILURES.filter((key) => suite.rows.some((row) => row.cells[key]?.value)).map(
    termColumn,
  );
  const columns = [
    rankColumn(),
    nameColumn(),
    metricColumn(suite),
    ...groups,
    ...metrics,
    ...failures,
  ];
  const averaging = suite.tasks.length > 1 ? `, averaged over ${suite.average}` : "";
  return [
    lead(
      `Ranked by ${suite.metric}${averaging}. The line through a dot is its `,
      term("interval"),
      ".",
    ),
    modelTable("Scores", columns, rows),
    noteList(suite.publishedNotes),
  ];
}

function metricColumn(suite) {
  return scoreColumn("Score", [
    suite.metric,
    suite.metricAbout ?? "The suite's own metric, from 0 to 1.",
  ]);
}
