// The team's page: signing in, uploading, and following each entry's check.
"use strict";

const STATUS_WORDS = { waiting: "Waiting for its check", checking: "Being checked", failed: "Failed" };
const DELAYED =
  "The league's machine could not check this yet, and will try again. It may lack your language: ask the organiser.";
const FAILS_NEW_LIMITS = "This version passed before. The organiser has since changed the limits, and it fails under the new ones.";
const UNCONFIRMED = "The upload was not confirmed. If it is not listed below, send it again.";
const REPLAY = /^#back=((?:final\/)?matches\/\d+#[\w=&]*)$/; // that sent its reader here to sign in
const CHECK_POLL_MS = 1000;
const IDLE_POLL_MS = 5000; // for a deadline that passes or moves, and uploads from elsewhere
let uploadBytes = Infinity;
let shownEntries = "";
let nextLook;
let outcome = {}; // of what the user last did. It stays until they do something else
let trouble = ""; // with the latest look at the server

function drawMessage() {
  byId("message").textContent = withLocalTimes([outcome.text, trouble].filter(Boolean).join("\n"));
  byId("message").className = outcome.isBad || trouble ? "bad" : "";
}

function say(text, isBad = false, isAboutDeadline = false) {
  outcome = { text, isBad, isAboutDeadline };
  drawMessage();
}

// A class and a label. Only the entry in play is green.
function statusOf(entry, inPlay) {
  if (entry.id === inPlay) return ["passed", "In play"];
  if (!entry.in_time) return ["failed", "Late"];
  if (entry.status === "passed") return ["unused", entry.id < inPlay ? "Replaced" : "Not in play"];
  return [entry.status, STATUS_WORDS[entry.status]];
}

const link = (text, href, kind = "") => Object.assign(element("a", kind, text), { href });

function ratingOf({ rating, margin }) {
  return `rating ${Math.round(rating) + 0}${margin === null ? "" : ` ±${Math.round(margin)}`}`.replace("-", "−");
}

function drawEntry(entry, inPlay, isOpen) {
  const [kind, label] = statusOf(entry, inPlay);
  const steps = entry.steps.map(({ name, status, detail }) => {
    const tag = status === "fail" || detail.includes("\n") ? "pre" : "small";
    return element("li", status, `${name} `, detail ? element(tag, "", detail) : "");
  });
  if (entry.delayed) steps.push(element("li", "skip", DELAYED));
  if (entry.fails_new_limits) steps.unshift(element("li", "fail", `${FAILS_NEW_LIMITS} `, link("See the limits.", "write-a-bot")));
  const actions = element("p", "row", downloadButton("Download source", `api/entries/${entry.id}/source`, entry.filename));
  if (entry.id === inPlay || entry.rating) actions.append(link("See its record", `bots/${entry.id}`, "button"));
  const summary = element(
    "summary",
    "",
    element("b", "", `v${entry.version}`),
    element("bdi", "name", entry.filename),
    element("small", "", entry.imported ? "from the course system" : inLocalTime(entry.received)),
    entry.rating ? element("b", "rating", ratingOf(entry.rating)) : "",
    element("span", `status ${kind}`, label),
  );
  const details = element("details", "panel entry", summary, element("ol", "checks", ...steps), actions);
  return Object.assign(details, { id: `entry-${entry.id}`, open: isOpen, status: entry.status });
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
  const rated = entries.filter((entry) => entry.rating);
  byId("progress").hidden = rated.length < 2;
  byId("progress").querySelector("a").href = `bots/${rated[0]?.id}#versions`;
  if (shownEntries === (shownEntries = JSON.stringify([entries, team?.in_play]))) return;
  const focused = document.activeElement.closest(".entry")?.id;
  const isOpen = (entry, at) => {
    const shown = byId(`entry-${entry.id}`);
    return (entry.fails_new_limits && shown?.status !== entry.status) || (shown?.open ?? !at);
  };
  byId("entries").replaceChildren(...entries.map((entry, at) => drawEntry(entry, team.in_play, isOpen(entry, at))));
  byId(focused)?.querySelector("summary").focus({ preventScroll: true });
}

async function refresh() {
  clearTimeout(nextLook);
  if (!account.token) return;
  let wait = CHECK_POLL_MS;
  try {
    const team = await apiJson("api/team");
    if (REPLAY.test(location.hash)) return location.replace(location.hash.match(REPLAY)[1]);
    uploadBytes = team.upload_bytes;
    drawTeam(team);
    trouble = "";
    if (outcome.isAboutDeadline && !team.closed) outcome = {};
    if (!team.entries.some((entry) => ["waiting", "checking"].includes(entry.status))) wait = IDLE_POLL_MS;
    const untilClosing = new Date(team.closes_at) - Date.now();
    if (untilClosing > 0) wait = Math.min(wait, untilClosing + 100);
  } catch (error) {
    if (error.isStale) return;
    if (error.status === 401) {
      account.forget();
      return account.token || say(error.message, true);
    }
    trouble = `${error.message} This page keeps trying.`;
  }
  drawMessage();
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
    const entry = await apiJson("api/entries", { method: "POST", body: form, patience: TRANSFER_MS });
    say(`Received as version ${entry.version} at ${inLocalTime(entry.received)}.`);
  } catch (error) {
    if (error.isStale) return;
    say(error.isRefusal ? error.message : `${error.message} ${UNCONFIRMED}`, true, error.status === 403);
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
  trouble = "";
  say("");
  drawTeam(null);
  byId("sign-in").hidden = Boolean(account.token);
  byId("sign-out").hidden = !account.token;
  refresh();
});
