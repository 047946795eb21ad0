// Queues, and the groups that are parked in them.

import { action, age, badge, card, count, get, html, table, text } from "./common.js";

const mostQueuesOpened = 10;

async function parkedIn({ name: queue }) {
  return card(`Parked in ${queue}`, table(await get("parked", { queue }), "None.", {
    Group: (parked) => html("code", {}, text(parked.group)),
    Messages: (parked) => count(parked.messages),
    Reason: (parked) => html("span", {}, text(parked.reason)),
    "": ({ group }) => action("Retry", "retry", { queue, group }),
  }));
}

export async function queues() {
  const list = await get("queues");
  const troubled = list.items.filter((queue) => queue.parked > 0).slice(0, mostQueuesOpened);
  return [
    card("Queues", table(list, "None.", {
      Queue: (queue) => queue.name,
      Messages: (queue) => count(queue.messages),
      Bytes: (queue) => count(queue.bytes),
      Oldest: (queue) => (queue.messages > 0 ? age(queue.oldest_ms) : "–"),
      Dialogs: (queue) => count(queue.dialogs),
      "Half-ended": (queue) => count(queue.half_ended),
      Parked: (queue) => (queue.parked > 0 ? badge(count(queue.parked), "bad") : 0),
    })),
    await Promise.all(troubled.map(parkedIn)),
  ];
}
