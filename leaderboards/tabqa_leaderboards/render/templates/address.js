// The address after the "#" is all the state that the page has, so reload and Back just work.
"use strict";

function currentAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function href(address) {
  const given = Object.entries(address).filter(([, value]) => value != null && value !== "");
  return `#${new URLSearchParams(given)}`;
}

function link(address, attributes, ...children) {
  return html("a", { href: href(address), ...attributes }, children);
}

// Go to the current address with some of its parts changed, and stay at the same place in the view.
function go(changes) {
  rememberPlace();
  history.pushState({ ...history.state, top: 0 }, "", href({ ...currentAddress(), ...changes }));
  dispatchEvent(new Event("popstate"));
}

// The same without a step in the history, for each letter of a search.
function amend(changes) {
  history.replaceState(history.state, "", href({ ...currentAddress(), ...changes }));
}

// The browser restores how far the page was scrolled, but not its table, nor the control in use.
function rememberPlace() {
  const frame = firstTableFrame();
  history.replaceState(
    { focus: document.activeElement.id, left: frame?.scrollLeft, top: frame?.scrollTop },
    "",
  );
}

function firstTableFrame() {
  return document.querySelector(".scroll:not(article *)");
}
