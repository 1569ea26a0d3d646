// The team's page: signing in, uploading, and following each entry's check.
"use strict";

const byId = (id) => document.getElementById(id);
const STATUS_WORDS = { waiting: "Waiting for its check", checking: "Being checked", passed: "Passed", failed: "Failed" };
const DELAYED =
  "The league's machine could not check this yet, and will try again. It may lack your language: ask the organiser.";
const CHECK_POLL_MS = 1000;
let uploadBytes = Infinity;
let shownEntries = "";
let nextLook;

function say(text, isBad = false) {
  byId("message").textContent = text;
  byId("message").className = isBad ? "bad" : "";
}

function inLocalTime(iso) {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

function drawEntry(entry, isInPlay, isOpen) {
  const steps = entry.steps.map(({ name, status, detail }) => {
    const tag = status === "fail" || detail.includes("\n") ? "pre" : "small";
    return element("li", status, `${name} `, detail ? element(tag, "", detail) : "");
  });
  if (entry.delayed) steps.push(element("li", "skip", DELAYED));
  const actions = element("p", "row", downloadButton("Download source", `entries/${entry.id}/source`, entry.filename));
  if (isInPlay) actions.append(Object.assign(element("a", "button", "See its record"), { href: `bots/${entry.id}` }));
  const summary = element(
    "summary",
    "",
    element("b", "", `v${entry.version}`),
    element("bdi", "name", entry.filename),
    element("small", "", inLocalTime(entry.received)),
    element("span", `status ${entry.status}`, isInPlay ? "In play" : !entry.in_time ? "Late" : STATUS_WORDS[entry.status]),
  );
  const details = element("details", "panel entry", summary, element("ol", "checks", ...steps), actions);
  return Object.assign(details, { open: isOpen });
}

function drawTeam(team) {
  byId("sign-in").hidden = Boolean(team);
  byId("sign-out").hidden = !team;
  byId("upload").hidden = !team || team.closed;
  byId("team-name").textContent = team?.team ?? "My team";
  const closing = team?.closes_at && `Entries ${team.closed ? "closed" : "close"} ${inLocalTime(team.closes_at)}`;
  byId("closing").textContent = closing ? closing + (team.extended ? " (your extension)" : "") : "";
  byId("alias").hidden = !team?.alias;
  byId("alias").replaceChildren("In public, your team is called ", element("b", "", team?.alias ?? ""), ".");
  byId("final").hidden = !team?.in_final;
  byId("final").querySelector("a").href = `final/bots/${team?.in_final}`;
  const entries = team?.entries ?? [];
  if (shownEntries === (shownEntries = JSON.stringify([entries, team?.in_play]))) return;
  byId("entries").replaceChildren(...entries.map((entry, at) => drawEntry(entry, entry.id === team.in_play, !at)));
}

async function refresh() {
  let again = false;
  try {
    const team = teamToken ? await (await api("team")).json() : null;
    uploadBytes = team?.upload_bytes;
    drawTeam(teamToken ? team : null);
    again = team?.entries.some((entry) => ["waiting", "checking"].includes(entry.status));
  } catch (error) {
    say(error.message, true);
    again = error.status !== 401;
    if (!again) {
      keepToken(null);
      drawTeam(null);
    }
  }
  clearTimeout(nextLook);
  if (again) nextLook = setTimeout(refresh, CHECK_POLL_MS);
}

function largestOf(files) {
  const largest = [...files].sort(([, one], [, other]) => other.size - one.size).slice(0, 3);
  return largest.map(([path, file]) => `${path} (${Math.ceil(file.size / 1024).toLocaleString("en")} KiB)`).join(", ");
}

// `chosen` are pairs of a path and a File.
async function upload(chosen) {
  const files = await filesOfTheBot(chosen);
  if (!files.length) return say("There is nothing in that to upload.", true);
  if (files.reduce((sum, [, file]) => sum + file.size, 0) > uploadBytes) {
    const limit = `${+(uploadBytes / 2 ** 20).toFixed(2)} MiB`;
    const cure = "Leave out what the bot does not need (see exclude in bot.toml), or zip it.";
    return say(`That is over this league's limit of ${limit}. Largest: ${largestOf(files)}. ${cure}`, true);
  }
  const form = new FormData();
  for (const [path, file] of files) form.append("file", file, path);
  say("Uploading…");
  try {
    const entry = await (await api("entries", { method: "POST", body: form })).json();
    say(`Received as version ${entry.version} at ${inLocalTime(entry.received)}.`);
  } catch (error) {
    say(error.message, true);
  }
  await refresh();
}

for (const input of [byId("file"), byId("folder")]) {
  input.onchange = async () => {
    await upload([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.value = "";
  };
}

byId("upload").ondragover = (event) => event.preventDefault();
byId("upload").ondrop = async (event) => {
  event.preventDefault();
  const dropped = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  upload((await Promise.all(dropped.map(filesWithin))).flat());
};

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const token = byId("token").value.trim();
  if (!/^[!-~]+$/.test(token)) return say("That is not a token. Paste it just as the organiser gave it.", true);
  keepToken(token, byId("remember").checked);
  byId("token").value = "";
  say("");
  refresh();
};

byId("sign-out").onclick = () => {
  keepToken(null);
  say("");
  refresh();
};

refresh();
