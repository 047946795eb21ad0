// Signing in, and showing the view that the address names, anew each second.

import { get, html, session, update } from "./common.js";
import { locks } from "./locks.js";
import { orchestrations } from "./orchestrations.js";
import { drawCharts, isStandby, overview, sample } from "./overview.js";
import { queues } from "./queues.js";
import { transactions } from "./transactions.js";

const $ = (selector) => document.querySelector(selector);
const interval = 1000;

/** That of an action stays until the next, or another view. */
let complaint = "";
/** Only the latest refresh may change the page. */
let latest = 0;

function tell(trouble) {
  $("#trouble").textContent = trouble;
  $("#trouble").hidden = !trouble;
}

function signOut(why = "") {
  ++latest;
  sessionStorage.clear();
  session.caller = null;
  for (const part of ["nav", "#caller", "main"]) update($(part), []);
  $("#sign-in").hidden = false;
  tell(why);
}

function choicesIn(query) {
  try {
    return JSON.parse(decodeURIComponent(query)) ?? {};
  } catch {
    return {};
  }
}

async function show(turn) {
  const [caller, status] = await Promise.all([session.caller ?? get("credential"), get("status")]);
  if (turn !== latest) return;
  Object.assign(session, { caller, status });
  sample(session.status);

  const views = new Map(Object.entries({
    overview, ...(!isStandby(status) && { transactions, locks }), ...(status.epoch && { queues, orchestrations }) }));
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = views.has(wanted) ? wanted : "overview";
  const tab = (each) => html("a", { href: `#${each}`, "aria-current": each === name && "page" }, each[0].toUpperCase() + each.slice(1));
  $("#sign-in").hidden = true;
  update($("nav"), [...views.keys()].map(tab));
  update($("#caller"), [
    html("span", {}, `${session.caller.name} · ${session.caller.role}`),
    html("button", { onclick: () => signOut() }, "Sign out")]);

  const parts = await views.get(name)(choicesIn(query));
  if (turn !== latest) return;
  update($("main"), parts.flat().filter(Boolean));
  drawCharts();
  tell(complaint);
}

async function refresh() {
  if (!sessionStorage.token) return;
  const turn = ++latest;
  try {
    await show(turn);
  } catch (error) {
    if (turn !== latest) return;
    if (error.status === 401 || error.status === 403) return signOut(error.message);
    tell(error.status ? error.message : "The server does not answer. This is how things were.");
  }
}

session.refresh = refresh;
session.complain = (why) => { complaint = why; };

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("input").value.trim();
  $("input").value = "";
  refresh();
};

addEventListener("hashchange", () => {
  complaint = "";
  refresh();
});

if (!sessionStorage.token) signOut();
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, interval));
}
