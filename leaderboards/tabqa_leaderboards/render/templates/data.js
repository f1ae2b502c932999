// The results that the page holds. Every figure, rank and verdict in them was worked out in Python.
"use strict";

const page = JSON.parse(document.getElementById("page").textContent);
const CONTROL = "none";
const parsedAnswers = new Map();

// A suite's wrong answers are most of the file, so they are parsed only when they are asked for.
function answersOf(suite) {
  if (!parsedAnswers.has(suite)) {
    const script = document.getElementById(`answers-${page.suites.indexOf(suite)}`);
    parsedAnswers.set(suite, JSON.parse(script.textContent));
  }
  return parsedAnswers.get(suite);
}

// `seeds` is text, such as "3", or "1–3" over several suites.
function hasSeeds(row) {
  return row.seeds != null && row.seeds !== "1";
}

class NotFound extends Error {}

// An address that names something else is never answered with a neighbour's results.
function named(things, id, noun) {
  const found = things.find((thing) => thing.id === id);
  if (!found) throw new NotFound(`This page has no ${noun} “${id}”.`);
  return found;
}
