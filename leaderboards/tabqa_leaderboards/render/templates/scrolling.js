// The frame in which a large table scrolls.
"use strict";

function scrolling(label, table) {
  const frame = html(
    "div",
    { class: "scroll", role: "region", "aria-label": label, tabindex: 0 },
    table,
  );
  return html(
    "div",
    {},
    html("p", { class: "note sideways", hidden: true }, "Scroll sideways for more →"),
    frame,
  );
}

// Scrolls the table alone, and not the page.
function showRow(row) {
  const frame = row.closest(".scroll");
  const headHeight = frame.querySelector("thead").offsetHeight;
  const spare = Math.max(0, frame.clientHeight - headHeight - row.offsetHeight);
  frame.scrollTop = row.offsetTop - headHeight - spare / 2;
}

// A phone draws no scroll bar, so a table could seem to end where the screen does.
function markWideTables(within) {
  const frames = [...within.querySelectorAll(".scroll")];
  const isWide = frames.map((frame) => frame.scrollWidth > frame.clientWidth + 1);
  frames.forEach((frame, place) =>
    frame.previousElementSibling.toggleAttribute("hidden", !isWide[place]),
  );
}

// What can be done only once the tables are on the page, and have their sizes.
function settle(within) {
  markWideTables(within);
  within.querySelectorAll("article tr.right").forEach(showRow);
}
