// A plot of scores against a cost. It is drawn at the size that it is shown, so its text never shrinks.
"use strict";

const MARGIN = { left: 46, right: 22, top: 30, bottom: 52 };
const LETTER_WIDTH = 6.6;
const LONGEST_LABEL = 28;

// `points` are { row, cost, score }, with the ones to label first at the front.
function scatter(points, costName, scoreName) {
  const plot = svg("svg", { role: "group", "aria-label": `${scoreName} against ${costName}` });
  const frame = html("div", { class: "plot" }, plot);
  new ResizeObserver(() => {
    const { width, height } = plot.getBoundingClientRect();
    if (width > 0) plot.replaceChildren(plotted(points, costName, scoreName, width, height));
  }).observe(frame);
  return frame;
}

function plotted(points, costName, scoreName, width, height) {
  const [left, right, top, bottom] = [
    MARGIN.left,
    width - MARGIN.right,
    MARGIN.top,
    height - MARGIN.bottom,
  ];
  const costs = points.map(({ cost }) => cost.value);
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  const tickCount = width < 600 ? 4 : 8;
  const isLog = least > 0 && most / least > 30;
  const x = isLog
    ? logScale(least, most, left, right, tickCount)
    : linearScale(0, most * 1.05 || 1, left, right, tickCount);
  const ends = points.flatMap(({ score }) => [score.low, score.high]);
  const y = linearScale(Math.min(...ends), Math.max(...ends), bottom, top, 6);
  const dots = points.map(({ cost, score }) => [x.at(cost.value), y.at(score.value)]);
  const taken = dots.map(([across, down]) => ({
    left: across - 6,
    right: across + 6,
    top: down - 6,
    bottom: down + 6,
  }));
  taken.push({ left: 0, right: width, top: bottom + 7, bottom: height }); // the axis
  const marks = points.map(({ row, cost, score }, place) => {
    const [across, down] = dots[place];
    return svg(
      "a",
      { href: href({ model: row.id }), class: `point ${row.kind}`, tabindex: -1 },
      svg("title", {}, `${row.name}: ${score.text} (${score.detail}) at ${cost.text}`),
      svg("line", { x1: across, x2: across, y1: y.at(score.low), y2: y.at(score.high) }),
      svg("circle", { cx: across, cy: down, r: 5.5 }),
      pointLabel(row.name, across, down, taken, left, width),
    );
  });
  return svg(
    "g",
    {},
    x.ticks.map((tick) => [
      svg("line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom }),
      svg("text", { x: x.at(tick), y: bottom + 18, "text-anchor": "middle" }, tickText(tick)),
    ]),
    y.ticks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
      svg("text", { x: left - 8, y: y.at(tick) + 4, "text-anchor": "end" }, tickText(tick)),
    ]),
    svg(
      "text",
      { x: (left + right) / 2, y: height - 12, "text-anchor": "middle" },
      costName,
      isLog && ", on a logarithmic scale",
    ),
    svg("text", { x: 12, y: 18 }, `↑ ${scoreName}`),
    marks.reverse(),
  );
}

// Beside its dot, where nothing else is. One that finds no room shows under the pointer.
function pointLabel(name, across, down, taken, leftmost, rightmost) {
  const text =
    name.length > LONGEST_LABEL ? `${name.slice(0, 12)}…${name.slice(13 - LONGEST_LABEL)}` : name;
  const width = text.length * LETTER_WIDTH;
  const boxes = [0, -14, 14, -28]
    .flatMap((shift) =>
      [across + 9, across - 9 - width].map((left) => ({
        left,
        right: left + width,
        top: down + shift - 7,
        bottom: down + shift + 7,
      })),
    )
    .filter((box) => box.left >= leftmost && box.right <= rightmost);
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const free = boxes.find((box) => !taken.some((other) => overlap(box, other)));
  if (free) taken.push(free);
  const box = free ?? boxes[0] ?? { left: leftmost, right: leftmost + width, bottom: down - 7 };
  const isBefore = box.right < across;
  return svg(
    "text",
    {
      x: isBefore ? box.right : box.left,
      y: box.bottom - 3,
      "text-anchor": isBefore && "end",
      class: !free && "crowded",
    },
    text,
  );
}

function linearScale(least, most, from, to, tickCount) {
  const rough = (most - least || 1) / tickCount;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const [first, last] = [Math.floor(least / step + 1e-9), Math.ceil(most / step - 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, place) => (first + place) * step);
  return {
    ticks,
    at: (value) => from + ((to - from) * (value / step - first)) / (last - first || 1),
  };
}

function logScale(least, most, from, to, tickCount) {
  const [first, last] = [Math.log10(least / 1.5), Math.log10(most * 1.5)];
  const powers = Array.from(
    { length: Math.ceil(last - first) + 2 },
    (_, place) => 10 ** (Math.floor(first) + place),
  );
  const factors = (last - first) * 2 <= tickCount ? [1, 3] : [1];
  const ticks = powers
    .flatMap((power) => factors.map((factor) => factor * power))
    .filter((tick) => tick >= 10 ** first && tick <= 10 ** last);
  return {
    ticks,
    at: (value) => from + ((to - from) * (Math.log10(value) - first)) / (last - first),
  };
}

function tickText(tick) {
  return tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}
