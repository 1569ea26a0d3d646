// Draws a scene as a card table.
"use strict";

// By the number of seats, clockwise from the viewer: the side that each sits on,
// and where its played card lies, in card widths across and half-rows down from the centre.
const SEATING = {
  2: [["bottom", 0, 1], ["top", 0, -1]],
  3: [["bottom", 0, 1], ["top", -0.7, -1], ["top", 0.7, -1]],
  4: [["bottom", 0, 1], ["left", -1.2, 0], ["top", 0, -1], ["right", 1.2, 0]],
  5: [["bottom", 0, 1], ["left", -1.75, 0.4], ["top", -0.6, -1], ["top", 0.6, -1], ["right", 1.75, 0.4]],
  6: [["bottom", 0, 1], ["left", -1.2, 1], ["left", -1.2, -1], ["top", 0, -1], ["right", 1.2, -1], ["right", 1.2, 1]],
  7: [
    ["bottom", 0, 1], ["left", -1.4, 1], ["left", -1.75, -1], ["top", -0.58, -1],
    ["top", 0.58, -1], ["right", 1.75, -1], ["right", 1.4, 1],
  ],
};
const inOneRow = (players) =>
  Array.from({ length: players }, (_, at) => (at ? ["top", (at - players / 2) * 0.6, -1] : ["bottom", 0, 1]));
const INKS = ["black", "red", "yellow", "green", "blue"];
const seatColor = (seat) => `s${seat % 7}`;

function drawCard(face) {
  if (!face) return element("span", "card back");
  const isKnown = INKS.includes(face.color);
  const corner = element("span", "corner", element("b", "", face.label), element("i", "", face.symbol));
  const card = element("span", `card ${isKnown ? face.color : "other"}`, corner);
  card.append(element("span", "pip", isKnown ? face.symbol || face.label : face.color));
  card.classList.toggle("filled", face.filled);
  card.classList.toggle("wordy", face.label.length > 2);
  card.classList.toggle("worded-pip", !isKnown || !face.symbol);
  if (face.paint && !isKnown) card.style.setProperty("--ink-of-card", face.paint);
  card.style.setProperty("--letters", face.label.length);
  card.style.setProperty("--pip-letters", card.lastChild.textContent.length);
  card.role = "img";
  card.title = card.ariaLabel = face.card;
  return card;
}

function ordinal(place) {
  return place + (["th", "st", "nd", "rd"][place] ?? "th");
}

function tagsOf(match, seat, hasForfeited, isOver) {
  const tags = hasForfeited ? [element("span", "tag lost", isOver ? "forfeited" : "forfeited; a stand-in plays")] : [];
  if (isOver) {
    const [place, score] = [match.places[seat], match.scores[seat]];
    tags.push(element("span", `tag result ${place === 1 ? "won" : ""}`, `${ordinal(place)}, score ${score}`));
  }
  return tags;
}

class Felt {
  constructor(root, frames) {
    this.root = root;
    this.fit(frames);
    const { names, fullNames } = frames.match;
    root.classList.toggle("crowded", names.length > 5);
    this.seats = names.map((name, seat) => {
      const [figures, tags, hand] = ["figures", "tags", "hand"].map((part) => element("div", part));
      const plate = element("div", "plate", Object.assign(element("bdi", "name", name), { title: fullNames[seat] }), figures);
      const box = element("div", `seat ${seatColor(seat)}`, plate, hand, tags);
      box.dataset.seat = seat;
      const spot = root.querySelector(".centre").appendChild(element("div", `spot ${seatColor(seat)}`));
      return { box, figures, tags, hand, spot };
    });
  }

  // Chooses the layout for these frames. A match that is still being played needs it again as they grow.
  fit(frames) {
    const { root } = this;
    const { names, pieces, drawn } = frames.match;
    root.classList.toggle("bare", !drawn);
    this.fullest = frames.fullestScene();
    const plays = (slots) => names.some((_, seat) => pieces[slots[Frames.SHARED + seat * Frames.PER_SEAT + 3]]);
    root.classList.toggle("tricks", frames.match.hasTricks || frames.slots.some(plays));
    root.classList.toggle("long-labels", this.fullest.longestLabel > 2);
    root.classList.toggle("longer-labels", this.fullest.longestLabel > 5);
  }

  // Seats the viewer at the bottom, and keeps room for the most that each part will show, so that nothing jumps.
  // `mostTags` are the longest `extraTags` that `draw` will be given.
  arrange(viewer, mostTags = this.seats.map(() => [])) {
    const players = this.seats.length;
    const seating = SEATING[players] ?? inOneRow(players);
    this.root.style.setProperty("--reach", Math.max(...seating.map(([, x]) => x)));
    seating.forEach(([side, x, y], offset) => {
      const { box, spot } = this.seats[((viewer ?? 0) + offset) % players];
      this.root.querySelector(`.side.${side}`).append(box);
      spot.style.setProperty("--x", x);
      spot.style.setProperty("--y", y);
    });
    const parts = [this.root.querySelector("#caption"), ...this.seats.map(({ box }) => box)];
    for (const part of parts) part.style.minHeight = "";
    this.draw(this.fullest, null, mostTags, []);
    const heights = parts.map((part) => Math.ceil(part.getBoundingClientRect().height));
    parts.forEach((part, at) => (part.style.minHeight = `${heights[at]}px`));
  }

  // `extraTags` are by seat. The figures of the `forfeited` seats are a stand-in's.
  draw(scene, toMove, extraTags, forfeited) {
    this.root.querySelector("#caption").textContent = scene.caption;
    const piles = scene.piles.map(({ label, top, count, named_color: color, named_paint: paint }) => {
      const pile = element("div", "pile", drawCard(top), element("span", "label", count === null ? label : `${label} ${count}`));
      pile.classList.toggle("empty-pile", count === 0);
      pile.classList.toggle("deep", count > 1);
      if (color) pile.append(element("span", `named ${INKS.includes(color) ? color : "other"}`, color));
      if (color && paint && !INKS.includes(color)) pile.lastChild.style.setProperty("--ink-of-card", paint);
      return pile;
    });
    this.root.querySelector("#piles").replaceChildren(...piles);
    scene.seats.forEach((shown, seat) => {
      const { box, figures, tags, hand, spot } = this.seats[seat];
      box.classList.toggle("to-move", seat === toMove);
      box.classList.toggle("forfeited", forfeited.includes(seat));
      figures.replaceChildren(...shown.figures.map(([name, value]) => element("span", "", `${name} `, element("b", "", value))));
      tags.replaceChildren(...extraTags[seat], ...shown.tags.map((tag) => element("span", "tag", tag)));
      hand.replaceChildren(...shown.hand.map(drawCard));
      // Left alone when it is the same, or it would slide in again.
      if (spot.firstChild?.title !== shown.played?.card) spot.replaceChildren(shown.played ? drawCard(shown.played) : "");
    });
  }
}
