// Fetches the parts of a page that wait for the jobs worker, and carries out a fix.

import { clusterApi, request } from "./shared/api.js";
import { el, toast } from "./shared/dom.js";

// A paced sandbox takes seconds over a rollout, so after a fix the causes are asked for again at these times.
const FOLLOW_MS = [1500, 4000, 7000, 11000, 16000];
let follows = [];

async function load(part) {
  part.dataset.asked = "";
  const response = await fetch(part.dataset.load, { redirect: "error" }).catch(() => null);
  if (!response?.ok) return part.replaceChildren(el("p", { class: "notice", "data-tone": "bad" }, "The server does not answer."));
  part.replaceChildren(...new DOMParser().parseFromString(await response.text(), "text/html").body.children);
  loadVisible();
}

function loadVisible() {
  for (const part of document.querySelectorAll("[data-load]:not([data-asked])")) {
    if (!part.closest("details:not([open])")) load(part);
  }
}

async function apply(button) {
  button.disabled = true;
  try {
    toast(`Applied: ${(await request("POST", `${clusterApi}/pods/${button.dataset.fix}`)).summary}`);
  } catch (error) {
    toast(error.message, "bad");
  }
  const again = () => document.querySelector("[data-load]") && load(document.querySelector("[data-load]"));
  follows = FOLLOW_MS.map((delay) => setTimeout(again, delay));
}

function copy(button) {
  // Without a secure context there is no clipboard, but the selection is one key away from it.
  getSelection().selectAllChildren(button.previousElementSibling);
  navigator.clipboard?.writeText(button.previousElementSibling.textContent).then(() => toast("Copied"), () => {});
}

document.addEventListener("toggle", loadVisible, true);
document.addEventListener("refreshed", loadVisible);
document.addEventListener("click", ({ target }) => {
  // Whoever reads on should not have the page redrawn under them.
  if (target.closest("[data-load]")) follows.forEach(clearTimeout);
  if (target.matches("[data-fix]")) apply(target);
  if (target.matches("[data-copy]")) copy(target);
});
loadVisible();
