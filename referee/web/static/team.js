// The team's page: signing in, uploading, and following each entry's check.
"use strict";

const STATUS_WORDS = { waiting: "Waiting for its check", checking: "Being checked", failed: "Failed" };
const DELAYED =
  "The league's machine could not check this yet, and will try again. It may lack your language: ask the organiser.";
const CHECK_POLL_MS = 1000;
const IDLE_POLL_MS = 5000; // for a deadline that passes or moves, and uploads from elsewhere
let uploadBytes = Infinity;
let shownEntries = "";
let nextLook;
let isUnreachable = false; // as the message says

function say(text, isBad = false) {
  isUnreachable = false;
  byId("message").textContent = withLocalTimes(text);
  byId("message").className = isBad ? "bad" : "";
}

// A class and a label. Only the entry in play is green.
function statusOf(entry, inPlay) {
  if (entry.id === inPlay) return ["passed", "In play"];
  if (!entry.in_time) return ["failed", "Late"];
  if (entry.status === "passed") return ["unused", entry.id < inPlay ? "Replaced" : "Not in play"];
  return [entry.status, STATUS_WORDS[entry.status]];
}

function drawEntry(entry, inPlay, isOpen) {
  const [kind, label] = statusOf(entry, inPlay);
  const steps = entry.steps.map(({ name, status, detail }) => {
    const tag = status === "fail" || detail.includes("\n") ? "pre" : "small";
    return element("li", status, `${name} `, detail ? element(tag, "", detail) : "");
  });
  if (entry.delayed) steps.push(element("li", "skip", DELAYED));
  const actions = element("p", "row", downloadButton("Download source", `entries/${entry.id}/source`, entry.filename));
  if (entry.id === inPlay) actions.append(Object.assign(element("a", "button", "See its record"), { href: `bots/${entry.id}` }));
  const summary = element(
    "summary",
    "",
    element("b", "", `v${entry.version}`),
    element("bdi", "name", entry.filename),
    element("small", "", entry.imported ? "from the course system" : inLocalTime(entry.received)),
    element("span", `status ${kind}`, label),
  );
  const details = element("details", "panel entry", summary, element("ol", "checks", ...steps), actions);
  return Object.assign(details, { id: `entry-${entry.id}`, open: isOpen });
}

function drawGrade(grade) {
  byId("grade").hidden = !grade;
  if (!grade) return byId("grade").replaceChildren();
  const signed = (figure) => figure.toLocaleString("en", { signDisplay: "exceptZero" });
  const against = Object.entries(grade.baselines ?? {}).map(([label, { identical, verdict, difference, low, high }]) => {
    const figures = low === null ? "" : `, ${signed(difference)} per match (${signed(low)} to ${signed(high)})`;
    return element("p", "", `Against ${label}: `, element("b", "", identical ? "identical" : verdict), figures);
  });
  const reached = grade.reached ? `reached ${grade.reached}` : "reached no label";
  const heading = grade.baselines ? `Your grade: version ${grade.version} ${reached}` : `No grade: ${grade.status}`;
  byId("grade").replaceChildren(element("h2", "", heading), ...against);
}

function drawTeam(team) {
  byId("upload").hidden = !team || team.closed;
  byId("team-name").textContent = team?.team ?? "My team";
  const closing = team?.closes_at && `Entries ${team.closed ? "closed" : "close"} ${inLocalTime(team.closes_at)}`;
  byId("closing").textContent = closing ? closing + (team.extended ? " (your extension)" : "") : "";
  byId("alias").hidden = !team?.alias;
  byId("alias").replaceChildren("In public, your team is called ", element("b", "", team?.alias ?? ""), ".");
  byId("final").hidden = !team?.in_final;
  byId("final").querySelector("a").href = `final/bots/${team?.in_final}`;
  drawGrade(team?.grade);
  const entries = team?.entries ?? [];
  if (shownEntries === (shownEntries = JSON.stringify([entries, team?.in_play]))) return;
  const focused = document.activeElement.closest(".entry")?.id;
  const isOpen = (entry, at) => byId(`entry-${entry.id}`)?.open ?? !at;
  byId("entries").replaceChildren(...entries.map((entry, at) => drawEntry(entry, team.in_play, isOpen(entry, at))));
  byId(focused)?.querySelector("summary").focus({ preventScroll: true });
}

async function refresh() {
  clearTimeout(nextLook);
  if (!account.token) return;
  let wait = CHECK_POLL_MS;
  try {
    const team = await apiJson("team");
    uploadBytes = team.upload_bytes;
    drawTeam(team);
    if (isUnreachable) say("");
    if (!team.entries.some((entry) => ["waiting", "checking"].includes(entry.status))) wait = IDLE_POLL_MS;
    const untilClosing = new Date(team.closes_at) - Date.now();
    if (untilClosing > 0) wait = Math.min(wait, untilClosing + 100);
  } catch (error) {
    if (error.isStale) return;
    if (error.status === 401) account.forget();
    say(error.message, true);
    isUnreachable = error.status !== 401;
  }
  clearTimeout(nextLook);
  nextLook = setTimeout(refresh, wait);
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
    const entry = await apiJson("entries", { method: "POST", body: form });
    say(`Received as version ${entry.version} at ${inLocalTime(entry.received)}.`);
  } catch (error) {
    if (error.isStale) return;
    say(error.status ? error.message : "The upload was not confirmed. If it is not listed below, send it again.", true);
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
  byId("token").value = "";
  account.signIn(token, byId("remember").checked);
};

byId("sign-out").onclick = () => account.signOut();

account.watch(() => {
  say("");
  drawTeam(null);
  byId("sign-in").hidden = Boolean(account.token);
  byId("sign-out").hidden = !account.token;
  refresh();
});
