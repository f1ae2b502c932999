// One wrong answer: the question, what the model said, and the table. Its parts are places in `values`.
"use strict";

const LONG_CELL = 40;

function answerCard(answer, values, task, address) {
  const text = (key) => values[answer[key]];
  const texts = (key) => (answer[key] ?? []).map((place) => values[place]);
  const fact = (name, content, kind) => [
    html("dt", {}, name),
    html("dd", { class: kind }, content),
  ];
  const folded = (name, parts) =>
    parts.length > 0 &&
    html(
      "details",
      {},
      html("summary", {}, name),
      parts.map((part) => html("p", {}, part)),
    );
  const replies = texts("replies");
  const replyTitle = (place) =>
    replies.length > 1 ? `Reply ${place + 1} of ${replies.length}` : "The whole reply";
  return html(
    "article",
    {},
    html(
      "div",
      {},
      html(
        "header",
        {},
        html("span", { class: "tag" }, text("kind")),
        taskTitle(task),
        link(address, {}, `Question ${text("id")}`),
      ),
      html("h3", {}, text("question")),
      html(
        "dl",
        {},
        texts("answers").map((each, place) => fact(place === 0 ? "Answer" : "or", each, "right")),
        fact("Model said", text("prediction") ?? html("em", {}, "nothing"), "wrong"),
        answer.score > 0 && fact("Score", answer.score.toFixed(3)),
        text("why") != null && fact("Why", text("why")),
      ),
    ),
    html("div", { class: "grid" }, answerTable(answer, values)),
    html(
      "div",
      {},
      replies.map((reply, place) => [html("h4", {}, replyTitle(place)), html("pre", {}, reply)]),
      folded("The instruction", text("instruction") ? [text("instruction")] : []),
      folded("The text that comes with the table", texts("passages")),
    ),
  );
}

function answerTable(answer, values) {
  const table = values[answer.table];
  const caption = values[table.caption] && html("p", { class: "note" }, values[table.caption]);
  if (!table.rows) return [caption, emptyState("This table is too large for the page.")];
  const cellsOf = (row) => values[row].map((place) => values[place]);
  const rows = table.rows.map(cellsOf);

  // Only tables whose rows have names come with the row's number. In others, look for the text.
  const plain = (text) => text.trim().toLowerCase();
  const answers = new Set(
    answer.answers.flatMap((place) => [values[place], ...values[place].split("|")]).map(plain),
  );
  const isAnswer = (cell) => cell !== "" && answers.has(plain(cell));
  const right = answer.answerRow ?? rows.findIndex((cells) => cells.some(isAnswer)) + 1;
  const roles = new Map([
    [answer.predictedRow, { kind: "wrong", mark: "model", jump: "The model's row" }],
    [
      right,
      {
        kind: "right",
        mark: answer.answerRow ? "answer" : "match",
        jump: answer.answerRow ? "The answer's row" : "The first row with the answer's text",
      },
    ],
  ]);

  const cell = (text) =>
    html(
      "td",
      {
        class: [text.length > LONG_CELL && "long", isAnswer(text) && "found"]
          .filter(Boolean)
          .join(" "),
      },
      text,
    );
  const lines = rows.map((cells, place) => {
    const role = roles.get(place + 1);
    return html(
      "tr",
      { class: role?.kind },
      html("th", { scope: "row" }, place + 1, role && ` ${role.mark}`),
      cells.map(cell),
    );
  });
  const head = html(
    "tr",
    {},
    ["Row", ...cellsOf(table.columns)].map((text) => html("th", { scope: "col" }, text)),
  );
  const jumps = [...roles].reverse().filter(([number]) => lines[number - 1]);
  return [
    caption,
    scrolling(
      "The question's table",
      html("table", {}, html("thead", {}, head), html("tbody", {}, lines)),
    ),
    html(
      "p",
      { class: "note jumps" },
      jumps.map(([number, { jump }]) =>
        html(
          "button",
          { onclick: () => showRow(lines[number - 1]) },
          `${jump}: ${number} of ${rows.length}`,
        ),
      ),
    ),
  ];
}
