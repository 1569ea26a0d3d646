// Reads the compact frames that frames.py writes. It knows no game.
"use strict";

class Frames {
  static SHARED = 4; // sheet, lines, caption, piles
  static PER_SEAT = 4; // hand, figures, tags, played

  constructor(match) {
    this.match = match;
    this.last = match.frames.length - 1;
    let slots = [];
    this.slots = match.frames.map((changes) => (slots = Frames.changed(slots, changes)));
    // A closing frame shows a finished deal, and has made as many moves as the frame after it.
    this.closings = new Set(match.closings);
    this.byMove = [...match.frames.keys()].filter((frame) => !this.closings.has(frame));
    let made = 0;
    this.movesMade = match.frames.map((_, frame) => (this.closings.has(frame) ? made : made++));
  }

  // The first frame that shows the outcome of this move.
  after(move) {
    return this.byMove[move] + 1;
  }

  static changed(slots, changes = []) {
    const after = slots.slice();
    for (let at = 0; at < changes.length; at += 2) after[changes[at]] = changes[at + 1];
    return after;
  }

  card(index) {
    if (!index) return null;
    const [card, label, symbol, color, filled, paint] = this.match.pieces[index];
    return { card, label, symbol, color, filled, paint };
  }

  // Here and below, `viewer` is a seat, or null for all hands open.
  slotsFor(frame, viewer) {
    return Frames.changed(this.slots[frame], this.match.exceptions[viewer]?.[frame]);
  }

  lines(frame, viewer) {
    return this.match.pieces[this.slotsFor(frame, viewer)[1]];
  }

  rows(frame) {
    const { pieces } = this.match;
    return pieces[this.slots[frame][0]].map((row) => pieces[row]).map(([label, cells, totals]) => ({ label, cells, totals }));
  }

  scene(frame, viewer) {
    const { pieces, names, exceptions } = this.match;
    const values = this.slotsFor(frame, viewer).map((piece) => pieces[piece]);
    const excepted = Frames.changed([], exceptions[viewer]?.[frame]);
    const seats = names.map((_, seat) => {
      const first = Frames.SHARED + seat * Frames.PER_SEAT;
      const [hand, figures, tags, played] = values.slice(first);
      const hidden = viewer !== null && viewer !== seat && !(first in excepted);
      return { hand: hand.map((card) => (hidden ? null : this.card(card))), figures, tags, played: this.card(played) };
    });
    const piles = values[3].map(([label, top, count, named_color]) => ({ label, top: this.card(top), count, named_color }));
    return { caption: values[2], piles, seats };
  }

  // The frame in which this seat holds the most cards.
  fullestHand(seat) {
    const size = (frame) => this.match.pieces[this.slots[frame][Frames.SHARED + seat * Frames.PER_SEAT]].length;
    return this.slots.reduce((best, _, frame) => (size(frame) > size(best) ? frame : best), 0);
  }
}
