// Pause, step and speed. They show what the server says, not what was clicked.

import { command } from "../shared/api.js";
import { icon, setChildren, toast } from "../shared/dom.js";

const pause = document.getElementById("pause");
const step = document.getElementById("step");
const speeds = [...document.querySelectorAll("#speed button")];
let paused = false;

const send = (action, fields) => command(action, fields).catch((error) => toast(error.message, "bad"));

pause?.addEventListener("click", () => send(paused ? "resume" : "pause"));
step?.addEventListener("click", () => send("step"));
for (const button of speeds) button.addEventListener("click", () => send("speed", { speed: button.value }));

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.key === "p") pause?.click();
  if (event.key === "s") step?.click();
});

export function drawControls(state) {
  if (pause && paused !== state.paused) {
    paused = state.paused;
    setChildren(pause, icon(paused ? "play" : "pause"), paused ? "Resume" : "Pause");
    pause.classList.toggle("primary", paused);
  }
  for (const button of speeds) button.setAttribute("aria-pressed", button.value === state.speed);
}
