// A team's token, and the requests that carry it. Signing out holds in every tab, and after Back.
"use strict";

const siteRoot = new URL(page.dataset.root, location.href);

class Account {
  #tokenKey = `referee token ${siteRoot.pathname}`;
  // One tab cannot clear another's sessionStorage. So each sign-out leaves a new stamp where all can
  // read it, and a tab's token holds only while that stamp is the one that it was given under.
  #stampKey = `referee signed out ${siteRoot.pathname}`;
  #watchers = [];
  token = null;

  constructor() {
    this.token = this.#storedToken();
    addEventListener("storage", ({ key }) => [null, this.#tokenKey, this.#stampKey].includes(key) && this.#use(this.#storedToken()));
    // Back can show a page just as it was left, so it is left with nothing private in it.
    addEventListener("pagehide", () => this.#use(null));
    addEventListener("pageshow", (event) => event.persisted && this.#use(this.#storedToken()));
  }

  #storedToken() {
    const stamp = stored("localStorage", this.#stampKey);
    if (stored("sessionStorage", this.#stampKey) !== stamp) stored("sessionStorage", this.#tokenKey, null);
    return stored("sessionStorage", this.#tokenKey) ?? stored("localStorage", this.#tokenKey);
  }

  #use(token) {
    if (this.token !== (this.token = token)) for (const watcher of this.#watchers) watcher();
  }

  // Calls it now, and whenever the token changes.
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher();
  }

  signIn(token, onThisDevice) {
    stored("sessionStorage", this.#stampKey, stored("localStorage", this.#stampKey));
    stored("sessionStorage", this.#tokenKey, token);
    stored("localStorage", this.#tokenKey, onThisDevice ? token : null);
    this.#use(token);
  }

  // For a token that the server does not know. A newer one, which another tab has stored, takes its place.
  forget() {
    for (const kind of ["sessionStorage", "localStorage"]) {
      if (stored(kind, this.#tokenKey) === this.token) stored(kind, this.#tokenKey, null);
    }
    this.#use(this.#storedToken());
  }

  signOut() {
    stored("localStorage", this.#stampKey, `${Date.now()} ${Math.random()}`);
    this.signIn(null, false);
  }
}

const account = new Account();

const ANSWER_MS = 20_000;
const TRANSFER_MS = 150_000; // a little over the time that the server gives an upload

// For an answer that is not the referee's own.
function proxysRefusal(status) {
  if (status === 413) return "A proxy in front of the league refused that as too large (413). Make it smaller, or ask the organiser to raise the proxy's limit.";
  if (status >= 500) return `The league's server did not answer its proxy (${status}). It may be down or busy.`;
  return `Something on the way to the league refused the request (${status}). Reload the page, or ask the organiser.`;
}

// A token goes in a header, never a cookie or an address, so no other site can make use of it.
// An answer that arrives after the token has changed becomes an error that `isStale`.
// An error has a `status` only if the referee itself refused, and `isRefusal` if anything did.
async function api(path, { patience = ANSWER_MS, ...options }, read) {
  const { token } = account;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), patience);
  let response, body;
  try {
    response = await fetch(new URL(path, siteRoot), { ...options, headers, signal: silence.signal });
    body = await (response.ok ? read(response) : response.json().catch(() => null));
  } catch {
    response = null;
  }
  clearTimeout(timer);
  if (token !== account.token) throw Object.assign(new Error("You have signed out."), { isStale: true });
  if (!response) throw new Error(silence.signal.aborted ? `The server gave no answer in ${patience / 1000} s.` : "The server cannot be reached.");
  if (response.ok) return body;
  if (body?.schema) throw Object.assign(new Error(body.error), { status: response.status, isRefusal: true });
  throw Object.assign(new Error(proxysRefusal(response.status)), { isRefusal: response.status < 500 });
}

const apiJson = (path, options = {}) => api(path, options, (response) => response.json());

function downloadButton(label, path, filename) {
  const button = element("button", "", label);
  button.onclick = async () => {
    try {
      const href = URL.createObjectURL(await api(path, { patience: TRANSFER_MS }, (response) => response.blob()));
      Object.assign(element("a"), { href, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      button.textContent = label;
    } catch (error) {
      button.textContent = error.message;
    }
  };
  return button;
}

async function findOwnRow() {
  ownName = null;
  markRows();
  const team = account.token && (await apiJson("api/team").catch(() => null));
  if (!team) return;
  ownName = team.alias ?? team.team;
  markRows();
}

if ("league" in page.dataset && byId("live")) account.watch(findOwnRow);
