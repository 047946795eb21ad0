// Each orchestration as a drawing, with where an instance is in it.

import { action, badge, card, facts, faint, get, half, html, place, table, text } from "./common.js";

const tones = { running: "info", suspended: "bad", finished: "good", terminated: "warn" };

function treeOf(outline) {
  const path = [{ inner: [] }];
  for (const entry of outline) {
    const shape = { ...entry, inner: [] };
    const depth = Math.min(Math.max(entry.depth, 0), path.length - 1);
    path[depth].inner.push(shape);
    path.splice(depth + 1, Infinity, shape);
  }
  return path[0].inner;
}

function flow(shapes, instance) {
  return html("div", { class: "flow" }, shapes.map((shape) => html("div", {}, drawn(shape, instance))));
}

/** A shape's parts stand side by side, as do the branches of a parallel. */
function drawn({ name, kind, inner }, instance) {
  const parts = kind === "parallel"
    ? inner.map((branch) => ["", [branch]])
    : [...new Set(inner.map((shape) => shape.part))].map((part) => [part, inner.filter((shape) => shape.part === part)]);
  const isHere = instance?.position.includes(name);
  return html("div", { class: `shape ${inner.length ? "outer" : ""} ${isHere ? "here " + tones[instance.status] : ""}` },
    html("small", {}, text(kind)), text(name),
    parts.length > 0 && html("div", { class: "parts" }, parts.map(([part, shapes]) =>
      html("div", { class: "part" }, part && html("small", {}, text(part)), flow(shapes, instance)))));
}

const resume = (orchestration, { id, status }) => status === "suspended" && action("Resume", "resume", { orchestration, id });

function detail(orchestration, instance) {
  return card(["Instance ", html("code", {}, text(instance.id))],
    facts([
      ["Status", [badge(instance.status, tones[instance.status]), resume(orchestration, instance)]],
      ["Reason", text(instance.reason)],
      ["Attempts", instance.attempts],
      ["State", html("pre", {}, JSON.stringify(instance.state, null, 2))],
    ]),
    table({ items: instance.history }, "No events.", {
      Time: (entry) => html("time", {}, new Date(entry.time_ms).toLocaleString()),
      Event: (entry) => html("span", {}, text(entry.text)),
    }));
}

export async function orchestrations(choices) {
  const names = await get("orchestrations");
  if (names.length === 0) return [card("Orchestrations", faint("No worker of one has run yet."))];

  const { orchestration = names[0], status = "all", id } = choices;
  const [outline, list, instance] = await Promise.all([
    get("outline", { orchestration }),
    get("instances", { orchestration, status }),
    id && get("instance", { orchestration, id }),
  ]);
  const to = (changes) => place("orchestrations", { orchestration, status, ...changes });
  const tabs = (key, values, chosen) => html("div", { class: "tabs" }, values.map((value) =>
    html("a", { href: to({ [key]: value }), "aria-current": value === chosen && "true" }, value)));

  return [
    tabs("orchestration", names, orchestration),
    half(html("div", { class: "stack" },
      instance && detail(orchestration, instance),
      card("Instances", tabs("status", ["all", ...Object.keys(tones)], status), table(list, "None.", {
        Id: (each) => html("a", { href: to({ id: each.id }) }, text(each.id)),
        Status: (each) => badge(each.status, tones[each.status]),
        At: (each) => text(each.position.at(-1) ?? "–"),
        "": (each) => resume(orchestration, each),
      })))),
    half(card(instance ? `Where ${text(instance.id)} is` : "Shapes", outline.length > 0
      ? html("div", { class: "drawing" }, flow(treeOf(outline), instance))
      : faint("It can be drawn once a worker of it has run."))),
  ];
}
