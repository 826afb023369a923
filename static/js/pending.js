// Fetches the parts of a page that wait for the jobs worker, and carries out a fix.

import { clusterApi, request } from "./shared/api.js";
import { el, toast } from "./shared/dom.js";

// Time for a paced sandbox to try the mended pods, before the causes are asked for again.
const SETTLE_MS = 1500;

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
    toast((await request("POST", `${clusterApi}/pods/${button.dataset.fix}`)).summary);
  } catch (error) {
    toast(error.message, "bad");
  }
  setTimeout(() => document.querySelector("[data-load]") && load(document.querySelector("[data-load]")), SETTLE_MS);
}

function copy(button) {
  // Without a secure context there is no clipboard, but the selection is one key away from it.
  getSelection().selectAllChildren(button.previousElementSibling);
  navigator.clipboard?.writeText(button.previousElementSibling.textContent).then(() => toast("Copied"), () => {});
}

document.addEventListener("toggle", loadVisible, true);
document.addEventListener("refreshed", loadVisible);
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-fix]")) apply(target);
  if (target.matches("[data-copy]")) copy(target);
});
loadVisible();
