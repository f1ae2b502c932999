// Draws the view that the address names, whenever the address changes.
"use strict";

const main = document.getElementById("view");
const siteTitle = document.title;

function viewAt(address) {
  try {
    if (address.suite != null) return suiteView(address);
    return address.model != null ? modelView(address) : overallView();
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    usedTerms.clear();
    const advice = " The link may be to an earlier version of the page. ";
    return {
      title: "Nothing at this address",
      content: emptyState(error.message, advice, link({}, {}, "Go to the start"), "."),
    };
  }
}

function drawSuiteList(address) {
  const item = (suite) => {
    const isOnly = page.suites.filter((other) => other.source === suite.source).length === 1;
    return link(
      { suite: suite.id },
      { class: isOnly && "only", "aria-current": suite.id === address.suite && "page" },
      suiteName(suite),
    );
  };
  const isOverall = address.suite == null && address.model == null;
  const list = document.getElementById("suites");
  const isCounted = (suite) => page.overall.columns.some((column) => column.suite === suite.id);
  const part = (title, suites) =>
    suites.length > 0 ? [html("p", {}, title), ...suites.map(item)] : [];
  list.replaceChildren(
    link({}, { "aria-current": isOverall && "page" }, overallTitle()),
    ...part("Suites", page.suites.filter(isCounted)),
    ...part(
      hasOverallRanking() ? "Not in the overall score" : "Other question sets",
      page.suites.filter((suite) => !isCounted(suite)),
    ),
  );
  const current = list.querySelector("[aria-current]");
  if (current) list.scrollLeft = current.offsetLeft - (list.clientWidth - current.offsetWidth) / 2;
}

function draw() {
  const address = currentAddress();
  usedTerms.clear();
  document.getElementById("explanation").hidePopover();
  const { title, subtitle, content } = viewAt(address);
  document.title = [subtitle, title, siteTitle].filter(Boolean).join(" · ");
  drawSuiteList(address);
  main.replaceChildren(html("div", {}, html("h1", { tabindex: -1 }, title), content, glossary()));
  settle(main);
}

// A link to a model's misses goes straight to the first, if its row would be below the screen.
function scrollToStart() {
  scrollTo(0, 0);
  const row = main.querySelector("article:first-of-type tr.right");
  if (currentAddress().model && row?.getBoundingClientRect().bottom > innerHeight) {
    document.getElementById("count").scrollIntoView();
  }
}

// A step of the history has a state if it has been visited, or was made by a control.
function onAddressChange() {
  const { focus, left, top } = history.state ?? { focus: document.activeElement.id };
  draw();
  if (history.state) firstTableFrame()?.scrollTo(left, top);
  else scrollToStart();
  ((focus && document.getElementById(focus)) || main.querySelector("h1")).focus({
    preventScroll: true,
  });
  rememberPlace();
}

addEventListener("popstate", onAddressChange);
addEventListener("click", rememberPlace, { capture: true });
addEventListener("resize", () => markWideTables(main));
document.getElementById("skip").addEventListener("click", () => main.querySelector("h1").focus());
setUpTheme();
draw();
rememberPlace();
