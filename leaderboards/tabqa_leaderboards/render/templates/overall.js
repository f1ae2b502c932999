// The view that the page opens on: the ranking across suites.
"use strict";

function overallView() {
  const { rows, columns, notes } = page.overall;
  const suites = columns.map((column) => ({ ...named(page.suites, column.suite, "suite"), column: column.name }));
  const questions = suites.reduce((sum, suite) => sum + suite.questions, 0);
  const lacking = (row) => `Not ranked: run on ${row.suites.filter(Boolean).length} of ${suites.length}`;
  const table = modelTable(
    "Overall ranking",
    [rankColumn(), nameColumn(), { ...scoreColumn("Overall", useTerm("overall")), absent: lacking }, ...suites.map(suiteColumn)],
    rows,
  );
  return {
    title: "Overall ranking",
    content: [
      lead(
        "How well each model answers questions about tables, as the mean of its scores on each ",
        term("suite"),
        ". The line through a dot is its ",
        term("interval"),
        ". Where the data cannot tell models apart, their ",
        term("rank", "ranks"),
        " are ranges.",
      ),
      factList([counted(rows.length, "model"), counted(new Set(suites.map((suite) => suite.source)).size, "suite"), counted(questions, "question")]),
      table,
      noteList(notes),
    ],
  };
}

function suiteColumn(suite, place) {
  const about = `${suite.about ?? ""} ${suite.title}.`.trim();
  return {
    id: `suite-${suite.id}`,
    heading: suite.column,
    explanation: [suite.column, about],
    kind: "number suite-score",
    figure: (row) => row.suites[place],
    cell: (figure) =>
      html(
        "td",
        { class: "number suite-score heat", style: `--score: ${figure.value}` },
        link({ suite: suite.id }, { class: "cell", tabindex: -1 }, figureText(figure)),
      ),
  };
}
