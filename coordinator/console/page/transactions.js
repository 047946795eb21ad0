// Unfinished transactions, and what an operator can do about each.

import { action, age, badge, card, facts, get, html, session, table, text, txLink } from "./common.js";

const tones = {
  open: "info", voting: "info", deciding: "info", delegated: "warn", committing: "good",
  "in-doubt": "warn", foreign: "warn", heuristic: "bad", "forced-commit": "bad", "forced-abort": "bad",
};

function actionsFor({ id, state, waiting_for: awaited }) {
  const resolve = (label, outcome, question) => action(label, "resolve", { id, outcome }, question);
  const isAway = (name) => session.status.participants.some((each) => each.name === name && !each.connected);
  const isCoordinator = session.status.epoch > 0;

  if (state === "foreign" || state === "in-doubt") {
    const warning = `transaction ${id} by force? If it has ended the other way elsewhere, the data will need mending.`;
    return [resolve("Commit", "committed", `Commit ${warning}`), resolve("Abort", "aborted", `Abort ${warning}`)];
  }
  if (tones[state] === "bad") return action("Forget", "forget", { id }, `Has the data of transaction ${id} been mended?`);
  if (isCoordinator && (state === "open" || state === "voting")) return resolve("Abort", "aborted", `Abort transaction ${id}?`);
  return state === "committing" && awaited.some(isAway) && resolve("Stop waiting", "committed",
    `Stop transaction ${id} waiting for ${awaited.filter(isAway).join(", ")}? One that comes back will still commit.`);
}

const waitingFor = (tx) => [
  tx.waiting_for.join(", "),
  tx.waits.map((wait) => html("div", {}, `${text(wait.lock)} at ${wait.resource}`)),
];

export const transactionTable = (list, ifNone) => table(list, ifNone, {
  Id: (tx) => txLink(tx.id),
  State: (tx) => badge(tx.state, tones[tx.state]),
  Age: (tx) => age(tx.age_ms),
  Participants: (tx) => tx.participants.join(", "),
  "Waiting for": waitingFor,
  "": actionsFor,
});

function detail(id, tx) {
  const party = (each) => html("div", {}, `${each.name}: ${each.standing} `, !each.connected && badge("not connected", "bad"));
  return card(["Transaction ", html("code", {}, id)], facts([
    ["Outcome", [tx.outcome, tx.cause && `: ${text(tx.cause)}`]],
    ["State", tx.state && badge(tx.state, tones[tx.state])],
    ["Age", tx.state && age(tx.age_ms)],
    ["Credential", tx.credential],
    ["Trace", tx.traceparent && html("code", {}, tx.traceparent)],
    ["Participants", tx.parties.length > 0 ? tx.parties.map(party) : tx.participants?.join(", ")],
    ["Waiting for", tx.state && waitingFor(tx).flat()],
    ["Behind", tx.waits?.flatMap((wait) => wait.blockers).map((blocker) => html("div", {}, txLink(blocker)))],
    ["Holding up", tx.holding_up.map((wait) => html("div", {}, txLink(wait.id), `, which wants ${text(wait.lock)}`))],
  ]));
}

export async function transactions({ id }) {
  return [
    id && detail(id, await get("transaction", { id })),
    card("Unfinished transactions, oldest first", transactionTable(await get("transactions"), "None.")),
  ];
}
