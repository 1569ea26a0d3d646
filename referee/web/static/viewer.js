// The replay page: which move is shown and from where, and all the ways to change that.
"use strict";

const byId = (id) => document.getElementById(id);
const match = JSON.parse(byId("match").textContent);
const frames = new Frames(match);
const felt = new Felt(byId("felt"), frames);
const sheet = new Sheet(frames);
const MOVE_MS = 700;
const STORY_LINES = 60;
const sectionStarts = frames.slots
  .map((_, frame) => frame)
  .filter((frame) => frames.lines(frame, null).some((line) => line.startsWith("# ")));
const notes = new Map(); // by move

let shownFrame = 0;
let viewer = null;
let player = null;
let addressTimer;

function ordinal(place) {
  return place + (["th", "st", "nd", "rd"][place] ?? "th");
}

function verdictsOn(seat) {
  const forfeit = match.forfeits.find((forfeit) => forfeit.seat === seat && forfeit.at <= shownFrame);
  const tags = forfeit ? [element("span", "tag lost", "forfeited")] : [];
  if (shownFrame === frames.last) {
    const [place, score] = [match.places[seat], match.scores[seat]];
    tags.push(element("span", `tag result ${place === 1 ? "won" : ""}`, `${ordinal(place)}, score ${score}`));
  }
  return tags;
}

function drawStory() {
  const items = [];
  for (let frame = shownFrame; frame >= 0 && items.length < STORY_LINES; frame--) {
    const lines = frames.lines(frame, viewer).map((line) => {
      const item = line.startsWith("# ") ? element("li", "section", line.slice(2)) : element("li", "", line);
      item.classList.toggle("now", frame === shownFrame);
      item.onclick = () => getSelection().isCollapsed && jump(frame);
      return item;
    });
    items.unshift(...lines);
  }
  const story = byId("story").querySelector("ol");
  story.replaceChildren(...items);
  story.scrollTop = story.scrollHeight;
}

function drawAsides() {
  const asides = match.forfeits
    .filter((forfeit) => forfeit.at === shownFrame)
    .map(({ seat, reason }) => element("p", "bad", element("bdi", "", match.names[seat]), ` forfeits: ${reason}`));
  const move = shownFrame - 1;
  const [mover, micros] = [match.movers[move], match.micros[move]];
  // A move's text can be private, such as a card passed face down.
  if (move >= 0 && (viewer === null || viewer === mover)) {
    const time = micros === null ? "by a stand-in" : `in ${(micros / 1000).toFixed(micros < 10_000 ? 2 : 0)} ms`;
    const text = element("code", "", match.pieces[match.moves[move]]);
    const note = notes.has(move) ? element("q", "note", notes.get(move)) : "";
    asides.push(element("p", "", element("bdi", "", match.names[mover]), ": ", text, ` ${time} `, note));
  }
  byId("asides").replaceChildren(...asides);
}

function show(frame) {
  shownFrame = Math.max(0, Math.min(frames.last, frame));
  felt.draw(frames.scene(shownFrame, viewer), match.movers[shownFrame], match.names.map((_, seat) => verdictsOn(seat)));
  sheet.draw(shownFrame);
  drawStory();
  drawAsides();
  byId("scrub").value = shownFrame;
  byId("counter").textContent = `${shownFrame} / ${frames.last}`;
  const address = `#move=${shownFrame}${viewer === null ? "" : `&seat=${viewer}`}`;
  byId("counter").href = address;
  // Browsers refuse a flood of changes to the address.
  clearTimeout(addressTimer);
  if (shownFrame || viewer !== null || location.hash) {
    addressTimer = setTimeout(() => history.replaceState(null, "", address), 150);
  }
}

function setPlaying(isPlaying) {
  clearInterval(player);
  player = null;
  byId("play").querySelector("path").setAttribute("d", isPlaying ? "M6 5h4v14H6zM14 5h4v14h-4z" : "M7 4v16l13-8z");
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

function seeAs(seat) {
  viewer = /^\d+$/.test(seat) && Number(seat) < match.names.length ? Number(seat) : null;
  byId("seat").value = viewer ?? "";
  felt.arrange(viewer);
  show(shownFrame);
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  seeAs(asked.get("seat"));
  jump(parseInt(asked.get("move"), 10) || 0);
}

async function showOwnRemarks() {
  const { seats } = await (await api(`matches/${match.number}/remarks`)).json();
  for (const { seat, stderr, notes: itsNotes } of seats) {
    for (const { at, note } of itsNotes) notes.set(at, note);
    const file = `match-${match.number}-seat-${seat}.msgpack`;
    const title = element("summary", "", element("bdi", "name", match.names[seat]), element("small", "", `seat ${seat}: stderr and input`));
    const log = stderr ? element("pre", "", stderr) : element("p", "hint", "It wrote nothing to stderr.");
    const input = downloadButton("Download what it was sent", `matches/${match.number}/seats/${seat}/input`, file);
    const command = element("code", "", `referee debug --input ${file} --bot BOT`);
    const details = element("details", "panel entry", title, log, element("p", "row", input, command));
    details.open = seats.length === 1 || match.forfeits.some((forfeit) => forfeit.seat === seat);
    byId("private").append(details);
  }
  drawAsides();
}

byId("first").onclick = () => jump(0);
byId("back").onclick = () => jump(shownFrame - 1);
byId("play").onclick = () => setPlaying(player === null);
byId("forward").onclick = () => jump(shownFrame + 1);
byId("last").onclick = () => jump(frames.last);
byId("scrub").oninput = (event) => jump(Number(event.target.value));
byId("speed").onchange = () => setPlaying(player !== null);
byId("seat").onchange = (event) => seeAs(event.target.value);

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // These have a use of their own for the key.
  if (event.target.matches(event.key === " " ? "select, button, summary" : "pre, .scroll")) return;
  const stride = event.shiftKey ? 10 : 1;
  const action = {
    ArrowLeft: () => jump(shownFrame - stride),
    ArrowRight: () => jump(shownFrame + stride),
    PageUp: () => jump(sectionStarts.findLast((frame) => frame < shownFrame) ?? 0),
    PageDown: () => jump(sectionStarts.find((frame) => frame > shownFrame) ?? frames.last),
    Home: () => jump(0),
    End: () => jump(frames.last),
    " ": () => setPlaying(player === null),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", () => {
  followAddress();
  byId("felt").scrollIntoView({ block: "nearest" });
});
addEventListener("resize", () => seeAs(viewer));

followAddress();
if ("served" in page.dataset && (teamToken || !("league" in page.dataset))) {
  showOwnRemarks().catch((error) => byId("private").append(element("p", "hint", error.message)));
}
