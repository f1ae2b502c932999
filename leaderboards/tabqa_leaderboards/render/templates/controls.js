// Controls. Each shows one part of the address, and changes nothing but the address.
"use strict";

// `options` are pairs of a value and its text. `alsoChanged(value)` gives other parts to change.
function choice(label, name, options, chosen, alsoChanged = () => ({})) {
  const option = ([value, text]) => html("option", { value, selected: value === chosen }, text);
  const onchange = ({ target }) => go({ ...alsoChanged(target.value), [name]: target.value });
  return html(
    "label",
    {},
    label,
    html("select", { id: `choose-${name}`, onchange }, options.map(option)),
  );
}

// A search box, and the results that `draw(address)` gives. Typing redraws the results alone.
function searchable(label, draw) {
  const results = html("div", {}, draw(currentAddress()));
  const oninput = (event) => {
    amend({ find: event.target.value, page: null });
    results.replaceChildren(html("div", {}, draw(currentAddress())));
    settle(results);
  };
  const input = html("input", {
    id: "find",
    type: "search",
    value: currentAddress().find,
    oninput,
  });
  return [html("label", {}, label, input), results];
}

function matches(text, address) {
  return text.toLowerCase().includes((address.find ?? "").toLowerCase());
}

function controls(...children) {
  return html("div", { class: "controls" }, children);
}
