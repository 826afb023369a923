// On every page of a real cluster: whether what is shown is current, and what cannot be seen.

import { clusterApi, request } from "./shared/api.js";
import { el, setChildren, setText } from "./shared/dom.js";

const ASK_EVERY_MS = 3000;
const STATES = { current: ["Current", "good"], listing: ["Reading the cluster", "warn"], stale: ["Not current", "bad"] };

const badge = document.getElementById("view-state");
const notices = document.getElementById("view-notices");
let shown = "";

function draw(view) {
  if (shown === (shown = JSON.stringify(view))) return;
  const [label, tone] = STATES[view.state];
  setText(badge, view.election?.role ? `${label} · ${view.election.role}` : label);
  badge.dataset.tone = tone;
  badge.title = view.server ?? "";
  const notice = (itsTone, text) => el("p", { class: "notice", "data-tone": itsTone }, text);
  setChildren(
    notices,
    view.state === "stale" && notice("bad", `What is shown may be out of date: ${view.problem}.`),
    view.unreadable.map(({ kind, effect }) => notice("warn", `ksched may not read ${kind}: ${effect}`)),
    view.misread.map((text) => notice("warn", text)),
  );
  notices.hidden = !notices.children.length;
}

async function ask() {
  const unreachable = (error) => ({ view: { state: "stale", problem: error.message.replace(/\.$/, ""), unreadable: [], misread: [] } });
  if (!document.hidden) draw((await request("GET", clusterApi).catch(unreachable)).view);
  setTimeout(ask, ASK_EVERY_MS);
}

draw(JSON.parse(document.getElementById("view").textContent));
setTimeout(ask, ASK_EVERY_MS);
