// The replay page: which frame is shown and from which seat, and all the ways to change that.
"use strict";

const match = JSON.parse(byId("match").textContent);
const frames = new Frames(match);
const felt = new Felt(byId("felt"), frames);
const sheet = new Sheet(frames);
const story = new Story(byId("story").querySelector("ol"), frames, addressOf, jumpAndLook);
const PLACE = `${page.dataset.section ?? ""}matches/${match.number}`;
const API = `${page.dataset.section ?? ""}api/matches/${match.number}`;
const MOVE_MS = 700;
const ADDRESS_MS = 350; // browsers refuse a flood of changes to the address
const FEW_NOTES = 10; // more would bury the forfeits and findings, so they are then kept in the background
const sectionStarts = [...frames.slots.keys()].filter((frame) => frames.lines(frame, null).some((line) => line.startsWith("# ")));

let shownFrame = 0;
let viewer = null;
let player = null;
let notes = []; // each with its `seat`, `at` and `note`
let marks = [];
let addressTimer = null;

// A forfeit's reason, a note, stderr and even a move's text can name cards that other seats cannot see.
const maySee = (seat) => viewer === null || viewer === seat;
const nameOf = (seat) => element("bdi", "", match.names[seat]);

function addressOf(frame) {
  return `#move=${frames.movesMade[frame]}${frames.closings.has(frame) ? "&end=1" : ""}${viewer === null ? "" : `&seat=${viewer}`}`;
}

// Forfeits, a review's findings and notes. Each is at the position that its bot saw, so it has the terminal's number.
function drawMarks() {
  const mark = (kind, { seat, at }, words) => ({ frame: frames.byMove[at], kind, text: `${match.names[seat]} ${words}` });
  const visible = (list) => list.filter(({ seat }) => maySee(seat));
  // After a forfeit, the stored move is the stand-in's.
  const moveAt = (at) => (match.micros[at] === null ? "its illegal move" : match.pieces[match.moves[at]]);
  marks = [
    ...match.forfeits.map((one) => mark("bad", one, `forfeits${maySee(one.seat) ? `: ${one.reason}` : "."}`)),
    ...visible(match.findings).map((one) => mark("finding", one, one.words)),
    ...visible(notes).map((one) => mark("note", one, `on ${moveAt(one.at)}: “${one.note}”`)),
  ].sort((one, other) => one.frame - other.frame);
  const ticks = marks.map(({ frame, kind, text }) => {
    const tick = Object.assign(element("a", kind), { href: addressOf(frame), title: text, ariaLabel: text, tabIndex: -1 });
    tick.style.setProperty("--at", `${(100 * frames.movesMade[frame]) / match.moves.length}%`);
    return tick;
  });
  byId("marks").replaceChildren(...ticks);
  document.querySelector(".viewer").classList.toggle("many-notes", visible(notes).length > FEW_NOTES);
  story.write(viewer, marks);
  for (const part of document.querySelectorAll("[data-only-seat]")) part.hidden = !maySee(Number(part.dataset.onlySeat));
  show(shownFrame);
}

function drawAsides() {
  const asides = marks.filter((mark) => mark.frame === shownFrame).map(({ kind, text }) => element("p", kind, text));
  const move = frames.movesMade[shownFrame] - 1;
  const [mover, micros] = [match.movers[move], match.micros[move]];
  if (frames.after(move) === shownFrame && maySee(mover)) {
    const time = micros === null ? "by a stand-in" : `in ${(micros / 1000).toFixed(micros < 10_000 ? 2 : 0)} ms`;
    asides.push(element("p", "", "Last move: ", nameOf(mover), ", ", element("code", "", match.pieces[match.moves[move]]), ` ${time}`));
  }
  byId("asides").replaceChildren(...asides);
}

function show(frame) {
  shownFrame = Math.max(0, Math.min(frames.last, frame));
  const [made, isClosing] = [frames.movesMade[shownFrame], frames.closings.has(shownFrame)];
  const forfeited = match.forfeits.filter(({ at }) => frames.byMove[at] <= shownFrame).map(({ seat }) => seat);
  const tags = match.names.map((_, seat) => tagsOf(match, seat, forfeited.includes(seat), shownFrame === frames.last));
  byId("felt").classList.toggle("over", shownFrame === frames.last);
  felt.draw(frames.scene(shownFrame, viewer), isClosing ? null : match.movers[made], tags, forfeited);
  sheet.draw(shownFrame);
  drawAsides();
  story.draw(shownFrame);
  byId("scrub").value = made;
  byId("counter").textContent = `${made} / ${match.moves.length}`;
  const address = addressOf(shownFrame);
  byId("counter").href = address;
  if (byId("signed-out")) byId("signed-out").querySelector("a").hash = `back=${PLACE}${address}`;
  if (shownFrame || viewer !== null || location.hash) addressTimer ??= setTimeout(writeAddress, ADDRESS_MS);
}

function writeAddress() {
  addressTimer = null;
  history.replaceState(null, "", addressOf(shownFrame));
}

function setPlaying(isPlaying) {
  clearInterval(player);
  player = null;
  byId("play").querySelector("path").setAttribute("d", isPlaying ? "M6 5h4v14H6zM14 5h4v14h-4z" : "M7 4v16l13-8z");
  byId("play").title = byId("play").ariaLabel = isPlaying ? "Pause (space)" : "Play (space)";
  byId("asides").ariaLive = isPlaying ? "off" : "polite";
  if (!isPlaying) return;
  if (shownFrame === frames.last) show(0);
  player = setInterval(() => {
    show(shownFrame + 1);
    if (shownFrame === frames.last) setPlaying(false);
  }, MOVE_MS / byId("speed").value);
}

function jump(frame) {
  setPlaying(false);
  show(frame);
}

// On a narrow screen, the table may be far from what was tapped.
function jumpAndLook(frame) {
  jump(frame);
  byId("felt").scrollIntoView({ block: "nearest" });
}

function arrangeTable() {
  const hasForfeited = (seat) => match.forfeits.some((forfeit) => forfeit.seat === seat);
  felt.arrange(viewer, match.names.map((_, seat) => tagsOf(match, seat, hasForfeited(seat), true)));
}

function seeAs(seat) {
  viewer = /^\d+$/.test(seat) && Number(seat) < match.names.length ? Number(seat) : null;
  byId("seat").value = viewer ?? "";
  arrangeTable();
  drawMarks();
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const frame = frames.byMove[Math.max(0, parseInt(asked.get("move"), 10) || 0)] ?? frames.last;
  seeAs(asked.get("seat"));
  jump(asked.has("end") && frames.closings.has(frame - 1) ? frame - 1 : frame);
}

function drawRemarks(seats) {
  notes = seats.flatMap(({ seat, notes }) => notes.map((note) => ({ seat, ...note })));
  const panels = seats.map(({ seat, stderr }) => {
    const file = `match-${match.number}-seat-${seat}.msgpack`;
    const title = element("summary", "", element("bdi", "name", match.fullNames[seat]), element("small", "", `seat ${seat}: stderr and input`));
    const log = stderr ? element("pre", "", stderr) : element("p", "hint", "It wrote nothing to stderr.");
    const input = downloadButton("Download what it was sent", `${API}/seats/${seat}/input`, file);
    const command = element("code", "", `referee debug --input ${file} --bot BOT`);
    const details = element("details", "panel entry", title, log, element("p", "row", input, command));
    details.open = seats.length === 1 || match.forfeits.some((forfeit) => forfeit.seat === seat);
    details.dataset.onlySeat = seat;
    return details;
  });
  byId("private").replaceChildren(...panels);
  drawMarks();
}

async function showOwnRemarks() {
  if (byId("private").firstChild) drawRemarks([]);
  if ("league" in page.dataset) {
    byId("signed-out").hidden = Boolean(account.token);
    if (!account.token) return;
  }
  try {
    drawRemarks((await apiJson(`${API}/remarks`)).seats);
  } catch (error) {
    if (!error.isStale) byId("private").replaceChildren(element("p", "hint", error.message));
  }
}

byId("first").onclick = () => jump(0);
byId("back").onclick = () => jump(shownFrame - 1);
byId("play").onclick = () => setPlaying(player === null);
byId("forward").onclick = () => jump(shownFrame + 1);
byId("last").onclick = () => jump(frames.last);
byId("scrub").oninput = (event) => jump(frames.byMove[event.target.value]);
byId("speed").onchange = () => setPlaying(player !== null);
byId("seat").onchange = (event) => seeAs(event.target.value);

// A control that was reached with Tab keeps its own keys. One that was only clicked does not.
let cameByTab = false;
addEventListener("pointerdown", () => (cameByTab = false));
addEventListener("keydown", (event) => {
  if (event.key === "Tab") cameByTab = true;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (cameByTab && event.target.matches(event.key === " " ? "select, button, summary" : "pre, .scroll")) return;
  const forfeits = marks.filter(({ kind }) => kind === "bad").map(({ frame }) => frame);
  const stride = event.shiftKey ? 10 : 1;
  const action = {
    ArrowLeft: () => jump(shownFrame - stride),
    ArrowRight: () => jump(shownFrame + stride),
    PageUp: () => jump(sectionStarts.findLast((frame) => frame < shownFrame) ?? 0),
    PageDown: () => jump(sectionStarts.find((frame) => frame > shownFrame) ?? frames.last),
    Home: () => jump(0),
    End: () => jump(frames.last),
    n: () => jump(marks.find((mark) => mark.frame > shownFrame)?.frame ?? shownFrame),
    p: () => jump(marks.findLast((mark) => mark.frame < shownFrame)?.frame ?? shownFrame),
    f: () => jump(forfeits.find((frame) => frame > shownFrame) ?? forfeits[0] ?? shownFrame),
    " ": () => setPlaying(player === null),
  }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action) return;
  event.preventDefault();
  // Firefox would press a clicked button again when the space bar comes up, and change a clicked list.
  if (!cameByTab) event.target.blur();
  action();
});
addEventListener("hashchange", () => {
  followAddress();
  byId("felt").scrollIntoView({ block: "nearest" });
});
addEventListener("resize", () => {
  arrangeTable();
  show(shownFrame);
});

followAddress();
if ("served" in page.dataset) account.watch(showOwnRemarks);
