// Making elements. Text is only ever appended as text, and never parsed as HTML.
"use strict";

// `attributes` may hold listeners, such as `onclick`. Absent values and children are skipped.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// A name folds at its spaces. A word such as hf:org/model that is still too long folds after its punctuation.
function foldable(name) {
  const joined = (parts, joint) => parts.map((part, place) => [place > 0 && joint(), part]);
  const word = (text) =>
    html(
      "span",
      { class: "word" },
      joined(text.split(/(?<=[:/=_])/), () => html("wbr")),
    );
  return joined(name.split(" ").map(word), () => " ");
}

function lead(...children) {
  return html("p", { class: "lead" }, children);
}

function emptyState(...children) {
  return html("p", { class: "empty" }, children);
}

function factList(facts) {
  return html(
    "ul",
    { class: "facts" },
    facts.filter(Boolean).map((fact) => html("li", {}, fact)),
  );
}

function noteList(notes) {
  return (
    notes.length > 0 &&
    html(
      "ul",
      { class: "note" },
      notes.map((note) => html("li", {}, note)),
    )
  );
}

function numeral(number) {
  return number.toLocaleString("en");
}

function counted(number, noun) {
  return `${numeral(number)} ${noun}${number === 1 ? "" : "s"}`;
}
