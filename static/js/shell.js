// What every page does: the header's switches, menus, dialogs' close buttons, and local times.

import { localizeTimes } from "./shared/format.js";

function switchTheme() {
  const root = document.documentElement;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const shown = ["light", "dark"].includes(root.dataset.theme) ? root.dataset.theme : systemTheme;
  const wanted = shown === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === systemTheme ? "auto" : wanted;
  dispatchEvent(new Event("themechange"));
  try {
    localStorage.setItem("theme", root.dataset.theme);
  } catch {
    // Storage is turned off, so the choice lasts for this page only.
  }
}

document.getElementById("theme-switch").addEventListener("click", switchTheme);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("themechange")));

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  target.closest("[data-close]")?.closest("dialog").close();
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

localizeTimes(document);
