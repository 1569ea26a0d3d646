// A person's seat: it shows each new frame in turn, and then offers the moves that the server lists.
"use strict";

const MOVE_MS = 650;
const GLANCE_MS = 120; // for a move that changes little, such as a card passed face down
const TRICK_MS = 1200;
const DEAL_MS = 2600;
const RETRY_MS = 1000;
const TYPING_MS = 900; // between the digits of one number

let match, frames, felt, sheet, story;
let shownFrame = 0;
let timer = null;
let chosenCard = null; // one whose moves say more than its name, such as a wild card
let answered = null; // the version that a move was sent for
let refusal = ""; // of the last move tried, in this turn
let isCutOff = false;
let usesKeys = false;
let typed = { digits: "", at: 0 };

const ownHand = () => felt.seats[match.seat].hand;
const isOver = () => shownFrame === frames.last && Boolean(match.outcome);
const turn = () => (shownFrame === frames.last && answered !== match.version && !isCutOff ? match.turn : null);
const toMove = (frame) => (frames.closings.has(frame) ? null : match.movers[frames.movesMade[frame]]);
const offers = () => [...document.querySelectorAll(".card.legal, #choices > *")];

function say(prompt, advice = "", isRefusal = false) {
  byId("prompt").textContent = prompt;
  byId("advice").textContent = advice;
  byId("advice").className = isRefusal ? "bad" : "faint";
}

function button(label, onclick) {
  return Object.assign(element("button", "", label), { type: "button", onclick });
}

async function send(move) {
  const version = (answered = match.version);
  let why = "The move did not arrive. Choose again.";
  if (match.turn.moves.some((one) => one.move === move)) draw();
  try {
    const response = await fetch(`api/move?${new URLSearchParams({ version, move })}`, { method: "POST", referrerPolicy: "same-origin" });
    if (response.ok) return;
    why = (await response.json()).error;
  } catch {}
  if (version !== match.version) return;
  [answered, chosenCard, refusal] = [null, null, why];
  draw();
}

// A second click of a double click would otherwise fall on the next turn.
const once = (action) => (event) => event.detail < 2 && turn() && action();

function choose(card) {
  const moves = turn().moves.filter((one) => one.card === card);
  if (moves.every(({ move }) => move === card)) return send(card); // if there are none, the server says why
  [chosenCard, refusal] = [chosenCard === card ? null : card, ""];
  draw();
}

function offerMoves({ moves, hint }) {
  for (const card of ownHand().querySelectorAll(".card:not(.back)")) {
    const isLegal = moves.some((one) => one.card === card.title);
    card.classList.add(isLegal ? "legal" : "illegal");
    card.classList.toggle("chosen", card.title === chosenCard);
    Object.assign(card, { role: "button", tabIndex: 0, ariaDisabled: !isLegal, onclick: once(() => choose(card.title)) });
  }
  const buttons = moves.filter(({ card }) => card === chosenCard).map(({ move, label }) => {
    const made = button(label, once(() => send(move)));
    const color = label.split(",")[0];
    const face = frames.match.pieces.find((piece) => piece?.[4] === true && piece[3] === color);
    if (INKS.includes(color) || face) made.classList.add("colored");
    if (made.className) made.style.setProperty("--paint", INKS.includes(color) ? `var(--${color})` : face[5]);
    made.dataset.move = move;
    return made;
  });
  const cards = moves.filter(({ card }) => card !== null).map(({ card }) => card);
  const isBidding = moves.every(({ move, card }) => card === null && /^\d+$/.test(move));
  ownHand().classList.toggle("choosing", !isBidding); // a hand that is bid on must be easy to read
  byId("choices").replaceChildren(...buttons, ...(chosenCard === null ? [] : [button("Back", () => choose(chosenCard))]));
  // Where a card has several moves, a hint is about typing them, and the buttons say it better.
  const usual = cards.length ? `Choose a raised card${buttons.length ? ", or:" : "."}` : frames.scene(shownFrame, null).caption;
  if (refusal) say("Not that one.", refusal, true);
  else if (chosenCard !== null) say(`${chosenCard}:`, "how do you play it?");
  else say("Your turn.", (new Set(cards).size === cards.length && hint) || usual);
  // On a small screen the choices may be just below the edge. One who is reading the sheet is left there.
  if (byId("turn").getBoundingClientRect().bottom > innerHeight) byId("turn").scrollIntoView({ block: "end" });
}

function drawTurn() {
  byId("choices").replaceChildren();
  ownHand().classList.remove("choosing");
  byId("turn").classList.toggle("yours", Boolean(turn()));
  const mover = toMove(shownFrame);
  if (turn()) offerMoves(turn());
  else if (isCutOff) say("No connection.", "Is referee play still running?", true);
  else if (isOver()) {
    say(match.outcome, match.forfeits.map(({ why }) => why).join(" "));
    byId("choices").append(Object.assign(element("a", "button primary", "Watch the replay, with all hands open"), { href: "matches/1" }));
  } else if (mover === null || mover === match.seat) say("", frames.lines(shownFrame, null).at(-1)?.replace(/^# /, ""));
  else say("", `${match.names[mover]} is thinking…`);
}

// Cards that came since the last move of one's own, unless it is a whole new hand.
function markNewCards(scene) {
  let before = shownFrame - 1;
  while (before > 0 && toMove(before) !== match.seat && !frames.closings.has(before)) before--;
  const held = frames.scene(Math.max(before, 0), null).seats[match.seat].hand.map((face) => face?.card);
  const areNew = scene.seats[match.seat].hand.map((face) => !held.includes(face?.card));
  if (areNew.includes(false)) areNew.forEach((isNew, at) => ownHand().children[at].classList.toggle("new", isNew));
}

function draw() {
  const focused = document.activeElement.closest(".hand, #choices") && (document.activeElement.dataset.move ?? document.activeElement.title);
  const scene = frames.scene(shownFrame, null);
  const forfeited = match.forfeits.map(({ seat }) => seat);
  const tags = match.names.map((_, seat) => (isOver() ? tagsOf(match, seat, forfeited.includes(seat), true) : []));
  byId("felt").classList.toggle("over", isOver());
  felt.draw(scene, toMove(shownFrame), tags, isOver() ? forfeited : []);
  markNewCards(scene);
  sheet.draw(shownFrame);
  story.draw(shownFrame);
  drawTurn();
  if (!usesKeys || !document.activeElement.matches("body")) return;
  const choices = chosenCard === null ? offers() : [...byId("choices").children];
  (choices.find((one) => (one.dataset.move ?? one.title) === focused) ?? choices[0])?.focus();
}

// How long a frame stays before the next.
function pause(frame) {
  if (frames.closings.has(frame)) return DEAL_MS;
  if (toMove(frame) === match.seat) return 0;
  const [scene, next] = [frame, frame + 1].map((at) => frames.scene(at, null));
  if (scene.seats.every(({ played }) => played) && frames.lines(frame, null).length > 1) return TRICK_MS;
  const open = ({ piles, seats }) => JSON.stringify([piles, seats.map(({ figures, played }) => [figures, played])]);
  return open(scene) === open(next) ? GLANCE_MS : MOVE_MS;
}

function playOn() {
  if (timer !== null || shownFrame === frames.last) return;
  const step = () => show(byId("pace").value === "0" ? frames.last : shownFrame + 1);
  timer = setTimeout(step, pause(shownFrame) * byId("pace").value);
}

function show(frame) {
  clearTimeout(timer);
  timer = null;
  shownFrame = frame;
  draw();
  playOn();
}

// The card that a move names: "red-20" for `red-20!`, and "QS" for `discard QS`.
function cardOf(move, hand) {
  const words = (text) => ` ${text.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  const named = hand.filter((face) => face && words(move).includes(words(face.card))).map(({ card }) => card);
  return named.includes(move) ? move : (named.sort((one, other) => other.length - one.length)[0] ?? null);
}

function take(news) {
  const isFirst = !match;
  const forfeits = (news.forfeits ?? []).map(([seat, why]) => ({ seat, why }));
  frames = new Frames((match = { scores: [], ...news, forfeits, fullNames: news.names }));
  const { hand } = frames.scene(frames.last, null).seats[match.seat];
  if (match.turn) match.turn.moves = match.turn.moves.map(([move, label]) => ({ move, label, card: cardOf(move, hand) }));
  // With hidden hands and no pile to play on, cards will be laid before the seats. Their room is kept from the start.
  const { piles, seats } = frames.scene(0, null);
  match.hasTricks = piles.every(({ count }) => count === null) && seats.some(({ hand }) => hand.includes(null));
  const room = JSON.stringify(felt?.fullest);
  felt ??= new Felt(byId("felt"), frames);
  felt.fit(frames);
  if (room !== JSON.stringify(felt.fullest)) felt.arrange(match.seat);
  sheet = new Sheet(frames);
  story ??= new Story(byId("story").querySelector("ol"), frames, () => "#", () => {});
  story.frames = frames;
  story.write(null, []);
  [chosenCard, refusal] = [null, ""];
  // One who has not moved yet sees the opening moves. A reload goes on where it was.
  if (isFirst && match.movers.slice(0, -1).includes(match.seat)) shownFrame = frames.last;
  draw();
  playOn();
}

async function follow() {
  for (;;) {
    const news = await fetch(`api/table?after=${isCutOff ? "" : (match?.version ?? "")}`).then((response) => response.json()).catch(() => null);
    if (news && news.id !== page.dataset.run) return location.reload(); // another match, at the same address
    const hasChanged = isCutOff !== (isCutOff = !news);
    if (news && news.version !== match?.version) take(news);
    else if (hasChanged && match) draw();
    if (isCutOff) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function moveFocus(by) {
  const all = offers();
  const at = all.indexOf(document.activeElement);
  all.at(at < 0 ? Math.min(by, 0) : (at + by) % all.length)?.focus();
}

function typeDigit(digit, at) {
  typed = { digits: (at - typed.at < TYPING_MS ? typed.digits : "") + digit, at };
  const withText = (text) => offers().find((one) => (one.dataset.move ?? one.querySelector("b")?.textContent) === text);
  (withText(typed.digits) ?? withText(digit))?.focus();
}

addEventListener("pointerdown", () => (usesKeys = false));
addEventListener("keydown", (event) => {
  if (!match || event.altKey || event.ctrlKey || event.metaKey || byId("rules").open) return;
  usesKeys = true;
  if (event.target.matches("select") && event.key.startsWith("Arrow")) return;
  const isPress = event.key === "Enter" || event.key === " ";
  if (isPress && event.repeat) event.preventDefault(); // a held key must not play the next turns too
  else if (isPress && event.target.matches(".card")) event.target.click();
  else if (event.key === "ArrowLeft" || event.key === "ArrowRight") moveFocus(event.key === "ArrowLeft" ? -1 : 1);
  else if (event.key === "Escape" && chosenCard !== null && turn()) choose(chosenCard);
  else if (event.key === "Escape") show(frames.last);
  else if (event.key === "?") byId("rules").showModal();
  else if (/^\d$/.test(event.key)) typeDigit(event.key, event.timeStamp);
  else return;
  event.preventDefault();
});
addEventListener("resize", () => {
  if (!match) return;
  felt.arrange(match.seat);
  draw();
});
byId("felt").addEventListener("click", (event) => timer !== null && event.detail < 2 && show(frames.last));
byId("show-rules").onclick = () => byId("rules").showModal();
byId("close-rules").onclick = () => byId("rules").close();
byId("pace").value = stored("localStorage", "referee pace") ?? "1";
byId("pace").onchange = (event) => stored("localStorage", "referee pace", event.target.value);

follow();
