// Who waits for whom, recent deadlocks, and leases.

import { age, badge, card, faint, get, html, place, session, svg, table, text, txLink } from "./common.js";

const mostWaitsDrawn = 40;
const box = { width: 190, height: 40, across: 400, down: 58, margin: 12 };

const shortened = (words, most) => (words.length > most ? words.slice(0, most - 1) + "…" : words);

/** Those who wait for no one are in the first column, and each other is after all that it waits for. */
function layOut(waits) {
  const nodes = new Map();
  const heights = [];
  const visit = (id) => {
    if (nodes.has(id)) return nodes.get(id).column ?? -1; // It is on a cycle, if it has none yet.
    const node = { id };
    nodes.set(id, node);
    const blockers = waits.filter((wait) => wait.id === id).flatMap((wait) => wait.blockers);
    node.waits = blockers.length > 0;
    node.column = 1 + Math.max(-1, ...blockers.map(visit));
    heights[node.column] = (heights[node.column] ?? 0) + 1;
    node.x = box.margin + node.column * box.across;
    node.y = box.margin + (heights[node.column] - 1) * box.down;
    return node.column;
  };
  for (const wait of waits) visit(wait.id);
  return { nodes, columns: heights.length, rows: Math.max(...heights) };
}

function arrow(wait, from, to) {
  const [x1, y1, x2, y2] = [from.x, from.y + box.height / 2, to.x + box.width + 2, to.y + box.height / 2];
  const bend = x2 + 50;
  const lock = text(wait.lock).replace(/^an? (\w+) lock on /, "$1 ");
  return svg("g", {},
    svg("title", {}, `${text(wait.lock)} at ${wait.resource}`),
    svg("path", { d: `M${x1},${y1} H${bend} C${bend - 25},${y1} ${x2 + 25},${y2} ${x2},${y2}`, "marker-end": "url(#arrow)" }),
    svg("text", { class: "note", x: x1 - 80, y: y1 - 6 }, shortened(lock, 23)),
    svg("text", { class: "note", x: x1 - 80, y: y1 + 14 }, shortened(`at ${wait.resource}`, 23)));
}

/** A line for one lock is drawn as all of them waiting for its holders. */
function behindHolders(wait, waits) {
  const target = (each) => each.resource + text(each.lock).replace(/^.*? lock on /, " ");
  const isInLine = (id) => waits.some((other) => other.id === id && target(other) === target(wait));
  const holders = wait.blockers.filter((id) => !isInLine(id));
  return holders.length > 0 ? { ...wait, blockers: holders } : wait;
}

function graph(all) {
  const waits = all.filter((wait) => wait.blockers.length > 0).slice(0, mostWaitsDrawn)
    .map((wait) => behindHolders(wait, all));
  if (waits.length === 0) return faint("No transaction is waiting for a lock.");
  const { nodes, columns, rows } = layOut(waits);
  const drawn = ({ id, x, y, waits: isWaiting }) =>
    svg("a", { href: place("transactions", { id }), class: isWaiting ? "warn" : "info" },
      svg("title", {}, id),
      svg("rect", { x, y, width: box.width, height: box.height, rx: 7 }),
      svg("text", { x: x + box.width / 2, y: y + 17 }, "…" + id.slice(16).slice(-23)),
      svg("text", { class: "note", x: x + box.width / 2, y: y + 32 }, isWaiting ? "waiting" : "holding"));
  return [
    svg("svg", { class: "graph", width: (columns - 1) * box.across + box.width + 2 * box.margin, height: rows * box.down + box.margin },
      svg("marker", { id: "arrow", viewBox: "-1 -1 10 10", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" },
        svg("path", { d: "M0,0 L8,4 L0,8 z" })),
      waits.map((wait) => wait.blockers.map((blocker) => arrow(wait, nodes.get(wait.id), nodes.get(blocker)))),
      [...nodes.values()].map(drawn)),
    all.length > mostWaitsDrawn && faint(`Only ${mostWaitsDrawn} of the waits are drawn.`),
  ];
}

export async function locks() {
  const { waits, recent_deadlocks: deadlocks, epoch } = session.status;
  return [
    card("Who waits for whom", graph(waits)),
    epoch > 0 && card("Recent deadlocks", table({ items: deadlocks }, "None since the server started.", {
      Ago: (each) => age(each.age_ms),
      Victim: (each) => txLink(each.victim),
      Cycle: (each) => text(each.cycle).split("; ").map((step) => html("div", {}, step)),
    })),
    epoch > 0 && card("Leases", table(await get("leases"), "None.", {
      Key: (claim) => html("code", {}, text(claim.key)),
      Owner: (claim) => html("code", {}, text(claim.owner)),
      Role: (claim) => (claim.state === "finished" ? badge("holder", "good") : badge("waiter", "warn")),
      Token: (claim) => claim.token,
      "Time left": (claim) => age(claim.time_left_ms),
    })),
  ];
}
