// One model on every suite that it was run on.
"use strict";

function modelView(address) {
  const model = named(
    page.suites.flatMap((suite) => suite.rows),
    address.model,
    "model",
  );
  const own = (rows) => rows.find((row) => row.id === model.id);
  const overall = own(page.overall.rows);
  const suites = page.suites.filter((suite) => own(suite.rows));
  const heading = (content, kind) => html("th", { scope: "col", class: kind }, content);
  const head = html(
    "tr",
    {},
    heading("Suite", "name"),
    heading(drawn("Score", scoreAxis())),
    heading(term("rank", "Rank"), "rank"),
    heading("Run on", "number"),
    heading("Answers", "number"),
  );
  const line = (name, row, rivals, ...rest) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", class: "name" }, name),
      html("td", {}, drawnScore(row.cells.score)),
      html("td", { class: "rank" }, rankText(row.cells.rank), ` of ${rivals}`),
      rest.map((content) => html("td", { class: "number" }, content)),
    );
  const suiteLine = (suite) => {
    const row = own(suite.rows);
    const made = [
      `${row.date}, ${counted(Number(row.seeds), "seed")}`,
      row.hardware.map((each) => html("small", {}, each)),
    ];
    const misses = link({ suite: suite.id, view: "misses", model: model.id }, {}, "Wrong answers");
    return line(
      link({ suite: suite.id }, {}, suiteName(suite)),
      row,
      suite.rows.length,
      made,
      misses,
    );
  };
  const ranked = page.overall.rows.filter((row) => row.cells.rank).length;
  const body = html(
    "tbody",
    {},
    overall?.cells.rank && line(link({}, {}, "Overall"), overall, ranked, "", ""),
    suites.map(suiteLine),
  );
  return {
    title: model.name,
    content: [
      lead(
        model.kind === "reference" && ["A ", term("reference"), ". "],
        "Its score on each ",
        term("suite"),
        ", with the ",
        term("interval"),
        ".",
      ),
      scrolling("Scores on each suite", html("table", {}, html("thead", {}, head), body)),
    ],
  };
}

function suiteName(suite) {
  return [suite.source, suite.setting && [" ", html("small", {}, suite.setting)]];
}
