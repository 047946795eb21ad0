// The server's figures and charts, and its participants.

import { badge, card, count, facts, get, half, html, link, session, span, table, text } from "./common.js";
import { transactionTable } from "./transactions.js";

const secondsCharted = 60;
const rates = [];
const charts = new Map();
let previous = null;

/** In milliseconds, among the times that were added since `before`. */
function quantile(share, { bounds_us: bounds, counts }, before) {
  const added = counts.map((number, index) => number - before.counts[index]);
  let rank = share * added.reduce((sum, number) => sum + number);
  if (rank === 0) return null;
  let index = 0;
  for (; rank > added[index]; ++index) rank -= added[index];
  const low = bounds[index - 1] ?? 0;
  return (low + ((bounds[index] ?? low) - low) * rank / added[index]) / 1000;
}

export function sample(status) {
  const seconds = (status.uptime_ms - previous?.uptime_ms) / 1000;
  if (seconds >= 0 && seconds < 0.5) return;
  if (seconds > 0 && status.epoch === previous.epoch) {
    const timed = status.epoch ? "commit_time" : "sync_time";
    rates.push({
      time: Date.now(),
      committed: (status.committed - previous.committed) / seconds,
      aborted: (status.aborted - previous.aborted) / seconds,
      median: quantile(0.5, status[timed], previous[timed]),
      "99th percentile": quantile(0.99, status[timed], previous[timed]),
    });
    while (rates[0].time < Date.now() - 1000 * secondsCharted) rates.shift();
  }
  previous = status;
}

function draw(id, tones) {
  const canvas = document.getElementById(id);
  if (charts.get(id)?.canvas !== canvas) {
    charts.get(id)?.destroy();
    charts.delete(id);
  }
  if (!canvas) return;

  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
  if (!charts.has(id)) {
    Object.assign(Chart.defaults, { color: colour("faint"), borderColor: colour("line") });
    charts.set(id, new Chart(canvas, {
      type: "line",
      data: { datasets: Object.entries(tones).map(([label, tone]) =>
        ({ label, borderColor: colour(tone), backgroundColor: colour(tone) })) },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        elements: { point: { radius: 0 }, line: { borderWidth: 2 } },
        plugins: { legend: { align: "end", labels: { boxWidth: 14, boxHeight: 2 } } },
        scales: {
          x: { type: "linear", min: -secondsCharted, max: 0, grid: { display: false },
               ticks: { stepSize: 15, callback: (seconds) => (seconds ? `${seconds} s` : "now") } },
          y: { beginAtZero: true, ticks: { maxTicksLimit: 5 } },
        },
      },
    }));
  }
  const chart = charts.get(id);
  for (const line of chart.data.datasets)
    line.data = rates.map((rate) => ({ x: (rate.time - rates.at(-1).time) / 1000, y: rate[line.label] }));
  chart.update();
}

export function drawCharts() {
  draw("throughput", { committed: "good", aborted: "bad" });
  draw("latency", { median: "info", "99th percentile": "warn" });
}

const figure = (label, value, tone) => html("div", { class: `figure ${tone || ""}` }, label, html("b", {}, value));

const chart = (title, id) =>
  half(card(title, html("div", { class: "chart" }, html("canvas", { id, role: "img", "aria-label": title }))));

const roleTones = { leader: "good", follower: "info", "lacks-data": "warn", absent: "bad" };

function groupCard({ nodes, bytes_in_etcd: bytes, trouble }) {
  return card("Group", table({ items: nodes }, "", {
    Node: (each) => [html("code", {}, text(each.address)), each === nodes[0] ? " (this one)" : ""],
    Role: (each) => badge(each.role, roleTones[each.role]),
    "Entries behind": (each) => count(each.lag_entries),
    "Bytes behind": (each) => count(each.lag_bytes),
  }), facts([["Log in etcd", `${count(bytes)} bytes`], ...(trouble ? [["Trouble", text(trouble)]] : [])]));
}

function serverCard(status) {
  return card("Server", facts([
    ["Is", [status.server, " ", status.ready ? badge("ready", "good") : badge("not ready", "bad")]],
    ["Version", status.version],
    ["Log", [html("code", {}, status.log), status.epoch > 0 && `, epoch ${status.epoch}`]],
    ["Up for", span(status.uptime_ms)],
    ["Connections", count(status.connections)],
    ["Since then", isStandby(status) ? "Transactions are on the leader's console."
      : `${count(status.committed)} committed, ${count(status.aborted)} aborted`],
  ]));
}

/** A node of a group that does not lead it. */
export const isStandby = (status) => Boolean(status.group) && !status.epoch;

export async function overview() {
  const { status } = session;
  if (isStandby(status)) return [groupCard(status.group), serverCard(status)];
  const now = rates.at(-1);
  const { items } = await get("transactions");
  const lingering = items.filter((tx) => tx.age_ms >= 1000);
  return [
    html("div", { class: "figures" },
      figure("Commits a second", now ? count(now.committed) : "–"),
      figure(status.epoch ? "Median commit" : "Median sync", now?.median ? span(now.median) : "–"),
      figure("Unfinished", count(status.unfinished)),
      figure("In doubt", count(status.in_doubt), status.in_doubt && "warn"),
      figure(status.epoch ? "Heuristic" : "Forced", count(status.heuristic), status.heuristic && "bad"),
      figure("Lock waits", count(status.waits.length))),
    chart("Transactions a second", "throughput"),
    chart(`${status.epoch ? "Commit" : "Sync"} time, ms`, "latency"),
    status.group && groupCard(status.group),
    card("Transactions older than a second", transactionTable({ items: lingering.slice(0, 5) }, "None."),
      lingering.length > 5 && link("transactions", {}, "All transactions")),
    half(card("Participants", table({ items: status.participants.filter((each) => each.kind !== "built-in") }, "None.", {
      Name: (each) => each.name,
      Kind: (each) => each.kind,
      State: (each) => (each.connected ? badge("connected", "good") : badge("not connected", "bad")),
      "Awaited by": (each) => count(each.awaited_by),
      Address: (each) => html("code", {}, text(each.address)),
    }))),
    half(serverCard(status)),
  ];
}
