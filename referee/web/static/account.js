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

  // For a token that the server does not know. Other tabs keep theirs.
  forget() {
    this.signIn(null, false);
  }

  signOut() {
    stored("localStorage", this.#stampKey, `${Date.now()} ${Math.random()}`);
    this.forget();
  }
}

const account = new Account();

// A token goes in a header, never a cookie or an address, so no other site can make use of it.
// An answer that arrives after the token has changed becomes an error that `isStale`.
async function api(path, options, read) {
  const { token } = account;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let response, body;
  try {
    response = await fetch(new URL(`${page.dataset.section ?? ""}api/${path}`, siteRoot), { ...options, headers });
    body = await (response.ok ? read(response) : response.json().catch(() => ({})));
  } catch {
    response = null;
  }
  if (token !== account.token) throw Object.assign(new Error("You have signed out."), { isStale: true });
  if (!response) throw new Error("The server cannot be reached. Try again shortly.");
  if (response.ok) return body;
  throw Object.assign(new Error(body.error ?? `The server answered ${response.status}.`), { status: response.status });
}

const apiJson = (path, options = {}) => api(path, options, (response) => response.json());

function downloadButton(label, path, filename) {
  const button = element("button", "", label);
  button.onclick = async () => {
    try {
      const href = URL.createObjectURL(await api(path, {}, (response) => response.blob()));
      Object.assign(element("a"), { href, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      button.textContent = label;
    } catch (error) {
      button.textContent = error.message;
    }
  };
  return button;
}
