// What the views share. Text reaches the page only as text nodes, so none of it can become markup.

export const session = { caller: null, status: null, refresh: () => {}, complain: () => {} };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else if (value) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A link or a button never turns into another, which someone about to click it would not notice. */
const identity = (node) => [node.nodeName, node.id, node.name, node.getAttribute?.("href")].join();

/** Gives `shown` these children, changing only what differs, so that selections and clicks last. */
export function update(shown, children) {
  children.forEach((fresh, index) => {
    const old = shown.childNodes[index];
    if (!old) return shown.append(fresh);
    if (identity(old) !== identity(fresh)) return old.replaceWith(fresh);
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    if (!old.attributes || old.nodeName === "CANVAS") return;
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
    old.onclick = fresh.onclick;
    update(old, [...fresh.childNodes]);
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

// The server sends bytes that are not UTF-8 as {base64}.

const escaped = ({ base64 }, which, mark) =>
  atob(base64).replace(which, (byte) => mark + byte.charCodeAt(0).toString(16).padStart(2, "0"));

export const text = (bytes) => (bytes.base64 ? escaped(bytes, /[^ -~]/g, "\\x") : bytes);

const patience = 5000;

/** A state may have integers that a double would round. */
const keepDigits = (key, value, context) =>
  (Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value);

export async function call(method, name, parameters = {}) {
  const query = Object.entries(parameters).map(
    ([key, value]) => `${key}=${value.base64 ? escaped(value, /[^]/g, "%") : encodeURIComponent(value)}`);
  const response = await fetch(`api/${name}?${query.join("&")}`, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.token}` },
    signal: method === "GET" ? AbortSignal.timeout(patience) : null,
  });
  const body = JSON.parse(await response.text(), keepDigits);
  if (!response.ok) throw Object.assign(new Error(body.message), { status: response.status });
  return body;
}

export const get = (name, parameters) => call("GET", name, parameters);

/** A button for operators, which asks `question` first if there is one. */
export function action(label, name, parameters, question) {
  const onclick = async () => {
    if (question && !confirm(question)) return;
    await call("POST", name, parameters).then(() => session.complain(""), (error) => session.complain(error.message));
    session.refresh();
  };
  return session.caller.role === "operator" && html("button", { onclick, name: JSON.stringify([name, parameters]) }, label);
}

export const place = (view, choices = {}) => `#${view}?${encodeURIComponent(JSON.stringify(choices))}`;

export const link = (view, choices, ...children) => html("a", { href: place(view, choices) }, children);

export const txLink = (id) => link("transactions", { id }, html("code", {}, id));

export const count = (number) => Math.round(number).toLocaleString("en");

export function span(ms) {
  const [size, unit] = [[86400e3, "d"], [3600e3, "h"], [60e3, "min"], [1e3, "s"]].find(([size]) => ms >= size) ?? [1, "ms"];
  return `${Number((ms / size).toPrecision(ms / size < 100 ? 2 : 3))} ${unit}`;
}

export const age = (ms) => html("time", {}, span(ms));

export const badge = (word, tone) => html("span", { class: `badge ${tone ?? ""}` }, word);

export const card = (title, ...children) => html("section", {}, html("h2", {}, title), children);

export function half(node) {
  node.classList.add("half");
  return node;
}

export const faint = (words) => html("p", { class: "faint" }, words);

export const facts = (pairs) =>
  html("dl", {}, pairs.filter(([, value]) => [value].flat().some(Boolean))
    .map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

/** `columns` maps each heading to what it shows of an item. */
export function table({ items, more }, ifNone, columns) {
  const row = (item) => html("tr", {}, Object.values(columns).map((cell) => html("td", {}, cell(item))));
  return [
    items.length > 0 && html("table", {},
      html("thead", {}, html("tr", {}, Object.keys(columns).map((name) => html("th", {}, name)))),
      html("tbody", {}, items.map(row))),
    more ? faint("The list is cut short. The command line has all of it.") : items.length === 0 && faint(ifNone)];
}
