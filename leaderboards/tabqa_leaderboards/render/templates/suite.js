// What all of a suite's views share: its heading, its tabs and its source.
"use strict";

const TABS = [
  { id: "scores", name: "Scores", draw: scoresTab },
  { id: "tasks", name: "Tasks", draw: tasksTab },
  { id: "robustness", name: "Robustness", draw: robustnessTab },
  { id: "cost", name: "Cost", draw: costTab },
  { id: "misses", name: "Wrong answers", draw: missesTab },
];

function settingFact(text) {
  const word = text.split(" ")[0];
  return ["revision", "split", "quick", "paper", "limit", "dev"].includes(word)
    ? term(word, text)
    : text;
}

function suiteView(address) {
  const suite = named(page.suites, address.suite, "suite");
  const tab = named(TABS, address.view ?? "scores", "view");
  const tabLink = ({ id, name }) =>
    link(
      { suite: suite.id, view: id === "scores" ? null : id },
      { id: `tab-${id}`, "aria-current": id === tab.id && "page" },
      name,
    );
  const sizes = `${counted(suite.questions, "question")} on ${counted(suite.tables, "table")}`;
  return {
    title: suite.source,
    subtitle: tab.name,
    content: [
      suite.about && lead(suite.about),
      factList([
        sizes,
        suite.tasks.length > 1 && counted(suite.tasks.length, "task"),
        ...suite.setting.split(", ").map(settingFact),
      ]),
      html("nav", { class: "tabs", "aria-label": "Views of this suite" }, TABS.map(tabLink)),
      tab.draw(suite, address),
      noteList(suite.notes),
    ],
  };
}
