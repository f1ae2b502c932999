// The table that most views are: a row for each model, sorted as the address says.
//
// A column is { id, heading, figure(row) }. It may also have:
//   explanation   a term's name and meaning       cell(figure, row)   its own <td>
//   span          a heading over several columns  axis                drawn beside its heading
//   kind          a class for its cells           ascending           whether it first sorts upwards
"use strict";

const MOST_WITHOUT_SEARCH = 12;

function rankColumn() {
  return {
    id: "rank",
    heading: "Rank",
    explanation: useTerm("rank"),
    kind: "rank",
    ascending: true,
    figure: (row) => row.cells.rank,
    cell: (figure) => html("td", { class: "rank" }, rankText(figure)),
  };
}

function nameColumn() {
  return {
    id: "model",
    heading: "Model",
    kind: "name",
    ascending: true,
    figure: (row) => ({ value: row.name }),
    cell: nameCell,
  };
}

function scoreColumn(heading, explanation) {
  useTerm("interval");
  const cell = (figure) => html("td", {}, drawnScore(figure));
  return {
    id: "score",
    heading,
    explanation,
    kind: "score",
    axis: scoreAxis,
    figure: (row) => row.cells.score,
    cell,
  };
}

// One whose heading is a term, and whose figures are in each row's `cells` under the same key.
function termColumn(key) {
  return {
    id: key,
    heading: TERMS[key][0],
    explanation: useTerm(key),
    figure: (row) => row.cells[key],
  };
}

function nameCell(_, row) {
  const name = row.id ? link({ model: row.id }, {}, foldable(row.name)) : row.name;
  const tags = [
    row.kind === "reference" && "ref",
    row.kind === "published" && "published",
    hasSeeds(row) && `${row.seeds} seeds`,
  ];
  if (hasSeeds(row)) useTerm("seed");
  if (row.kind !== "own") useTerm(row.kind);
  const shown = tags.filter(Boolean).map((tag) => [" ", html("span", { class: "tag" }, tag)]);
  return html("th", { scope: "row", class: "name" }, name, shown);
}

// The table, under its controls. A long one gets a search box among them.
function modelTable(label, columns, rows, ...ownControls) {
  const draw = (address) => {
    const found = rows.filter((row) => matches(row.name, address));
    if (found.length === 0) return emptyState("No model's name has that in it.");
    const bodies = sections(columns, found, address).map(([title, members]) =>
      tableBody(columns, title, members),
    );
    return scrolling(label, html("table", {}, tableHead(columns, address), bodies));
  };
  const [search, table] = searchable("Find a model", draw);
  const shown = [
    (rows.length > MOST_WITHOUT_SEARCH || currentAddress().find) && search,
    ...ownControls,
  ].filter(Boolean);
  return [shown.length > 0 && controls(shown), table];
}

// Until a column is chosen to sort by, the study's own models come first.
function sections(columns, rows, address) {
  const column = columns.find(({ id }) => id === address.sort);
  if (column) return [[null, sorted(rows, column, isAscending(column, address))]];
  const titles = {
    own: "This study",
    reference: "Reference runs",
    published: "Published elsewhere, and not ranked",
  };
  const parts = Object.entries(titles).map(([kind, title]) => [
    title,
    rows.filter((row) => row.kind === kind),
  ]);
  const present = parts.filter(([, members]) => members.length > 0);
  return present.length > 1 ? present : [[null, rows]];
}

function isAscending(column, address) {
  return address.order ? address.order === "up" : Boolean(column.ascending);
}

// Rows without the figure go last in either direction.
function sorted(rows, column, ascending) {
  const value = (row) => column.figure(row)?.value;
  const compare = (a, b) =>
    typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
  const known = rows.filter((row) => value(row) != null);
  known.sort((a, b) => (ascending ? compare(value(a), value(b)) : compare(value(b), value(a))));
  return [...known, ...rows.filter((row) => value(row) == null)];
}

function tableHead(columns, address) {
  const headings = html(
    "tr",
    {},
    columns.map((column) => headingCell(column, address)),
  );
  return html("thead", {}, columns.some((column) => column.span) && spanRow(columns), headings);
}

function spanRow(columns) {
  const spans = [];
  for (const { span } of columns) {
    if (spans.length > 0 && spans.at(-1).span === span) spans.at(-1).size += 1;
    else spans.push({ span, size: 1 });
  }
  return html(
    "tr",
    {},
    spans.map(({ span, size }) =>
      html("th", { class: "span", colspan: size }, span && groupName(span)),
    ),
  );
}

function groupName(group) {
  return group === "iid" || group === "cross" ? term(group) : group;
}

function headingCell(column, address) {
  const isSorted = address.sort === column.id;
  const ascending = isAscending(column, address);
  const nextIsUp = isSorted ? !ascending : Boolean(column.ascending);
  const onclick = () => go({ sort: column.id, order: nextIsUp ? "up" : "down" });
  const button = html(
    "button",
    { class: "sort", id: `sort-${column.id}`, onclick },
    column.heading,
  );
  const heading = html(
    "span",
    { class: "heading" },
    button,
    column.explanation && questionMark(column.explanation),
  );
  const order = ascending ? "ascending" : "descending";
  const attributes = {
    scope: "col",
    class: column.kind ?? "number",
    "aria-sort": isSorted && order,
  };
  return html("th", attributes, column.axis ? drawn(heading, column.axis()) : heading);
}

function tableBody(columns, title, rows) {
  const titleCell = html(
    "th",
    { scope: "rowgroup", colspan: columns.length },
    html("span", {}, title),
  );
  const line = (row) =>
    html(
      "tr",
      { class: row.kind },
      columns.map((column) => bodyCell(column, row)),
    );
  return html("tbody", {}, title && html("tr", { class: "section" }, titleCell), rows.map(line));
}

function bodyCell(column, row) {
  const figure = column.figure(row);
  const kind = column.kind ?? "number";
  if (!figure) return html("td", { class: kind }, html("small", {}, column.absent?.(row) ?? "–"));
  return column.cell ? column.cell(figure, row) : html("td", { class: kind }, figureText(figure));
}
