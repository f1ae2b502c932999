// The page follows the system's colours until the reader chooses others.
"use strict";

function setUpTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => button.replaceChildren(isDark() ? "Light mode" : "Dark mode");
  // A browser may deny storage to a file, and the choice then lasts until the page is left.
  const withStorage = (action) => {
    try {
      action(localStorage);
    } catch {}
  };
  withStorage((storage) =>
    Object.assign(root.dataset, storage.tabqaTheme && { theme: storage.tabqaTheme }),
  );
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem("tabqaTheme", root.dataset.theme));
    label();
  });
  system.addEventListener("change", label);
  label();
}
