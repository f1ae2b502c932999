// The head of each suite's own ranking, which the page opens on if no model has every suite.
"use strict";

const MOST_IN_A_CARD = 5;

function suiteCards(suites) {
  return html("div", { class: "cards" }, suites.map(suiteCard));
}

function suiteCard(suite, place) {
  // The grid's figure, which has the mark of a model that was trained on the suite.
  const scoreOf = (row) => page.overall.rows.find(({ id }) => id === row.id).suites[place];
  const ofKind = (kind) => suite.rows.filter((row) => row.kind === kind);
  const shown = [...ofKind("own"), ...ofKind("reference")].slice(0, MOST_IN_A_CARD);
  const line = (row) =>
    html(
      "tr",
      { class: row.kind },
      html("td", { class: "rank" }, rankText(row.cells.rank)),
      nameCell(null, row),
      html("td", {}, drawnScore(scoreOf(row))),
    );
  const head = html(
    "tr",
    {},
    html("th", { scope: "col" }, "Rank"),
    html("th", { scope: "col" }, "Model"),
    html("th", { scope: "col" }, `Score (${suite.metric})`),
  );
  const more = shown.length < suite.rows.length;
  return html(
    "section",
    {},
    html(
      "h2",
      {},
      link({ suite: suite.id }, {}, suite.source),
      " ",
      html("small", {}, suite.setting),
    ),
    html("p", { class: "note" }, suite.about, ` ${counted(suite.questions, "question")}.`),
    html("table", {}, html("thead", {}, head), html("tbody", {}, shown.map(line))),
    more && html("p", {}, link({ suite: suite.id }, {}, `All ${suite.rows.length} models`)),
  );
}
