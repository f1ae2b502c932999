// The view that the page opens on: the ranking across suites.
"use strict";

// With more suites than this, their intervals are left to their own views.
const MOST_WITH_INTERVALS = 7;

function overallView() {
  const { rows, columns, notes } = page.overall;
  const suites = columns.map((column) => ({
    ...named(page.suites, column.suite, "suite"),
    column: column.name,
  }));
  const questions = suites.reduce((sum, suite) => sum + suite.questions, 0);
  const lacking = (row) =>
    `Not ranked: run on ${row.suites.filter(Boolean).length} of ${suites.length}`;
  const score = { ...scoreColumn("Overall", useTerm("overall")), absent: lacking };
  const first = hasOverallRanking() ? [rankColumn(), nameColumn(), score] : [nameColumn()];
  const table = modelTable(overallTitle(), [...first, ...suites.map(suiteColumn)], rows);
  const facts = factList([
    counted(rows.length, "model"),
    counted(new Set(suites.map((suite) => suite.source)).size, "suite"),
    counted(questions, "question"),
  ]);
  const start = hasOverallRanking()
    ? [rankedLead(), facts]
    : [unrankedLead(), facts, suiteCards(suites), html("h2", {}, "Every model on every suite")];
  return { title: overallTitle(), content: [start, table, noteList(notes)] };
}

function hasOverallRanking() {
  return page.overall.rows.some((row) => row.cells.rank);
}

function overallTitle() {
  return hasOverallRanking() ? "Overall ranking" : "Overview";
}

function unrankedLead() {
  return lead(
    "How well each model answers questions about tables. No model was run on every ",
    term("suite"),
    ", so each suite has its own ",
    term("rank", "ranks"),
    ". The line through a dot is its ",
    term("interval"),
    ".",
  );
}

function rankedLead() {
  return lead(
    "How well each model answers questions about tables, as the mean of its scores on each ",
    term("suite"),
    ". The line through a dot is its ",
    term("interval"),
    ". Where the data cannot tell models apart, their ",
    term("rank", "ranks"),
    " are ranges.",
  );
}

function suiteColumn(suite, place, suites) {
  const isDense = suites.length > MOST_WITH_INTERVALS;
  const kind = isDense ? "number suite-score dense" : "number suite-score";
  const cell = (figure) => {
    const text = figureText(isDense ? { ...figure, detail: null } : figure);
    const attributes = {
      class: `${kind} heat`,
      style: `--score: ${figure.value}`,
      title: figure.detail,
    };
    return html("td", attributes, link({ suite: suite.id }, { class: "cell", tabindex: -1 }, text));
  };
  const about = `${suite.about ?? ""} ${suite.title}.`.trim();
  return {
    id: `suite-${suite.id}`,
    heading: suite.column,
    explanation: [suite.column, about],
    kind,
    figure: (row) => row.suites[place],
    cell,
  };
}
