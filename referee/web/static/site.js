// What every page shares: the theme, the live table, and a team's token.
// Text from bots reaches a page only through `textContent` and `append`, never as markup.
"use strict";

const page = document.documentElement;
const POLL_MS = 2000;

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

const siteRoot = new URL(page.dataset.root, location.href);
const tokenKey = `referee token ${siteRoot.pathname}`;
let teamToken = stored("sessionStorage", tokenKey) ?? stored("localStorage", tokenKey);

function keepToken(token, onThisDevice = false) {
  teamToken = token;
  stored("sessionStorage", tokenKey, token);
  stored("localStorage", tokenKey, onThisDevice ? token : null);
}

// A token goes in a header, never a cookie or an address, so no other site can make use of it.
async function api(path, options = {}) {
  const headers = teamToken ? { Authorization: `Bearer ${teamToken}` } : {};
  const response = await fetch(new URL(`${page.dataset.section ?? ""}api/${path}`, siteRoot), { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Try again shortly.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(refusal.error), { status: response.status });
}

function downloadButton(label, path, filename) {
  const button = element("button", "", label);
  button.onclick = async () => {
    try {
      const href = URL.createObjectURL(await (await api(path)).blob());
      Object.assign(element("a"), { href, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      button.textContent = error.message;
    }
  };
  return button;
}

function replaceLive(live, html) {
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
  const focusable = () => [...live.querySelectorAll("a, [tabindex]")];
  const focused = focusable().indexOf(document.activeElement);
  const { scrollLeft, scrollTop } = live.querySelector(".scroll") ?? {};
  live.replaceChildren(...fresh.childNodes);
  live.querySelector(".scroll")?.scrollTo(scrollLeft ?? 0, scrollTop ?? 0);
  focusable()[focused]?.focus({ preventScroll: true });
}

async function keepLive(live) {
  let shown = null;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    try {
      const response = await fetch(location.pathname, { signal: AbortSignal.timeout(5 * POLL_MS) });
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      if (html !== shown && getSelection().isCollapsed) replaceLive(live, (shown = html));
      page.classList.remove("offline");
    } catch {
      page.classList.add("offline");
    }
  }
}

page.dataset.theme = stored("localStorage", "referee theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").onclick = () => {
    const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    page.dataset.theme = page.dataset.theme ? "" : usual === "dark" ? "light" : "dark";
    stored("localStorage", "referee theme", page.dataset.theme);
  };
  for (const spot of document.querySelectorAll(".own-address")) spot.textContent = siteRoot.href;
  const live = document.getElementById("live");
  if (live) keepLive(live);
});
