// What every page shares: the theme, times, the search box and live updates.
// Text from bots reaches a page only through `textContent` and `append`, never as markup.
"use strict";

const page = document.documentElement;
const POLL_MS = 2000;
const byId = (id) => document.getElementById(id);
let ownName = null;

// Storage throws where a browser's settings forbid it.
function stored(kind, key, value) {
  try {
    if (value === null) window[kind].removeItem(key);
    else if (value !== undefined) window[kind].setItem(key, value);
    return window[kind].getItem(key);
  } catch {
    return null;
  }
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function inLocalTime(moment) {
  return new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

// The server writes times in UTC, and the pages show them all in the reader's own zone.
function withLocalTimes(text) {
  return text.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g, (_, day, time) => inLocalTime(`${day}T${time}Z`));
}

// Whatever the case and the accents: "zoe" finds Zoë, and "bjorn" Bjørn.
const LETTERS = new Intl.Collator("en", { sensitivity: "base" });
function includesLetters(name, part) {
  const [whole, wanted] = [name, part].map((text) => text.normalize("NFKD").replace(/\p{M}/gu, ""));
  return !wanted || whole.split("").some((_, at) => !LETTERS.compare(whole.slice(at, at + wanted.length), wanted));
}

// Hides the rows that the search leaves out, and marks the row of the team that is signed in.
function markRows() {
  const wanted = byId("search")?.value.trim() ?? "";
  const rows = [...document.querySelectorAll("tr[data-name]")];
  for (const row of rows) {
    row.hidden = !includesLetters(row.dataset.name, wanted);
    row.ariaCurrent = row.dataset.name === ownName ? "true" : null;
  }
  if (byId("none-found")) byId("none-found").hidden = rows.some((row) => !row.hidden);
}

// Makes one node like another in place, so that scrolling and what was typed are kept.
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || !shown.attributes) return shown.replaceWith(fresh);
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, at) => (before[at] ? patch(before[at], child) : shown.append(child)));
  for (const child of before.slice(after.length)) child.remove();
}

// Focus follows a link to its new row. If the link has left the page, focus goes to its panel.
function update(live, html) {
  const focused = live.contains(document.activeElement) && document.activeElement.closest("a");
  const [href, panel] = focused ? [focused.href, focused.closest("section, .heading") ?? live] : [];
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (fresh.documentElement.dataset.run !== page.dataset.run) return location.reload(); // the folder was run again
  patch(live, fresh.getElementById("live"));
  markRows();
  if (!focused || (focused.isConnected && focused.href === href)) return;
  const moved = [...panel.querySelectorAll("a")].find((link) => link.href === href);
  (moved ?? Object.assign(panel, { tabIndex: -1 })).focus({ preventScroll: true });
}

async function keepLive(live) {
  let shown = null;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    let trouble = "";
    try {
      const response = await fetch(location.pathname, { signal: AbortSignal.timeout(5 * POLL_MS) });
      if (response.status === 404 && (await response.text()).includes(" data-run=")) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      const selection = getSelection();
      const isSelected = !selection.isCollapsed && selection.containsNode(live, true) && document.activeElement !== byId("search");
      if (html !== shown && isSelected) trouble = "Paused while text is selected";
      else if (html !== shown) update(live, (shown = html));
    } catch {
      trouble = "No connection";
    }
    if (!byId("trouble")) continue;
    byId("trouble").textContent = trouble;
    byId("status").hidden = Boolean(trouble);
  }
}

page.dataset.theme = stored("localStorage", "referee theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  byId("theme").onclick = () => {
    const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const wanted = (page.dataset.theme || usual) === "dark" ? "light" : "dark";
    page.dataset.theme = wanted === usual ? "" : wanted;
    stored("localStorage", "referee theme", page.dataset.theme);
  };
  const root = new URL(page.dataset.root, location.href);
  for (const spot of document.querySelectorAll(".own-address")) spot.textContent = root.href;
  for (const spot of document.querySelectorAll(".with-times")) spot.textContent = withLocalTimes(spot.textContent);
  addEventListener("input", (event) => event.target.id === "search" && markRows());
  addEventListener("pageshow", markRows);
  if (byId("live")) keepLive(byId("live"));
});
