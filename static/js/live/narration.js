// What a scenario says of its latest step. The arrows go back over those that have happened.

import { setText } from "../shared/dom.js";
import { simulatedNow } from "./clock.js";

const TICK_MS = 200;

export function narrate(currentState) {
  const [said, counter, back, on] = ["said", "said-count", "said-back", "said-on"].map((id) => document.getElementById(id));
  const steps = [[-Infinity, said.textContent], ...JSON.parse(document.getElementById("narration").textContent)];
  let latest = 0;
  let chosen = null;

  function draw() {
    const state = currentState();
    if (state) latest = steps.findLastIndex(([time]) => time <= simulatedNow(state));
    if (chosen >= latest) chosen = null;
    const shown = chosen ?? latest;
    setText(said, steps[shown][1]);
    setText(counter, `${shown + 1} of ${steps.length}`);
    back.setAttribute("aria-disabled", shown === 0);
    on.setAttribute("aria-disabled", shown === latest);
  }

  for (const [button, by] of [[back, -1], [on, 1]]) {
    button.addEventListener("click", () => {
      chosen = Math.max((chosen ?? latest) + by, 0);
      draw();
    });
  }
  setInterval(draw, TICK_MS);
}
