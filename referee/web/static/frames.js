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
    const piles = values[3].map(([label, top, count, named_color, named_paint]) => ({ label, top: this.card(top), count, named_color, named_paint }));
    return { caption: values[2], piles, seats };
  }

  // A scene that never was: each part of it is the largest that the match has in that place.
  fullestScene() {
    const { pieces, names } = this.match;
    const largest = (slot, size) => {
      const values = [...new Set(this.slots.map((slots) => slots[slot]))].map((piece) => pieces[piece]);
      return values.reduce((best, value) => (size(value) > size(best) ? value : best));
    };
    const [count, letters] = [(value) => value.length, (value) => String(value).length];
    const seats = names.map((_, seat) => {
      const first = Frames.SHARED + seat * Frames.PER_SEAT;
      const hand = largest(first, count).map((card) => this.card(card));
      return { hand, figures: largest(first + 1, letters), tags: largest(first + 2, letters), played: null };
    });
    const held = new Set(names.flatMap((_, seat) => this.slots.flatMap((slots) => pieces[slots[Frames.SHARED + seat * Frames.PER_SEAT]])));
    const longestLabel = Math.max(0, ...[...held].map((card) => this.card(card)?.label.length ?? 0));
    return { caption: largest(2, letters), piles: this.scene(0, null).piles, seats, longestLabel };
  }
}
