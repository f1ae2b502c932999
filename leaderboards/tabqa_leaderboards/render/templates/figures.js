// Printing and drawing a figure: { text, mark, detail, value, low, high, verdict }.
"use strict";

function figureText(figure, tag = "span") {
  if (figure.mark === "†") useTerm("seen");
  return [
    html(tag, {}, figure.text, figure.mark),
    figure.detail && [" ", html("small", {}, figure.detail)],
  ];
}

// A dot with its interval, on a line that runs from `from` to `to`.
function track(kind, figure, from, to) {
  const place = (name) =>
    `--${name}: ${(100 * ((figure[name] ?? figure.value) - from)) / (to - from)}%`;
  return html(
    "div",
    {
      class: `track ${kind}`,
      style: ["value", "low", "high"].map(place).join("; "),
      "aria-hidden": true,
    },
    kind === "score" && html("span", { class: "bar" }),
    figure.low != null && [html("span", { class: "whisker" }), html("span", { class: "dot" })],
  );
}

function axis(labels) {
  return html(
    "div",
    { class: "axis", "aria-hidden": true },
    labels.map((label) => html("span", {}, label)),
  );
}

function drawn(text, drawing) {
  return html("div", { class: "drawn" }, html("div", {}, text), drawing);
}

function scoreAxis() {
  return axis(["0", "0.25", "0.5", "0.75", "1"]);
}

function drawnScore(figure) {
  return drawn(figureText(figure, "b"), track("score", figure, 0, 1));
}

// The rank is bold, and the end of its range is not.
function rankText(figure) {
  const best = String(figure.value);
  return [html("b", {}, best), figure.text.slice(best.length)];
}
