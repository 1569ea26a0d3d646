// Your strategy. `move` is called for each decision, and returns one of `turn.legal`.

import { run } from "./referee.js";

const RANKS = "23456789TJQKA";

// Each match gets a new Bot, so its fields are the place to remember `turn.events`.
class Bot {
  move(turn) {
    if (turn.game === "oh-well") return turn.view.phase === "bid" ? bid(turn) : play(turn);
    if (turn.game === "smartmatch") return shed(turn);
    return turn.legal[Math.floor(turn.random() * turn.legal.length)];
  }
}

// The first of the moves that are worth most.
function best(moves, worth) {
  return moves.reduce((chosen, move) => (worth(move) > worth(chosen) ? move : chosen));
}

// 0 for a two and 12 for an ace, plus 13 for a trump.
function power(card, trump) {
  return RANKS.indexOf(card[0]) + (card[1] === trump ? 13 : 0);
}

function bid({ view, legal }) {
  const strong = view.hand.filter((card) => "AK".includes(card[0]) || power(card, view.trump) >= 19).length;
  // A quarter of the deck is strong, so with four players each such card is worth about a trick.
  const expected = (strong * 4) / view.bids.length;
  console.log(`deal ${view.deal}: ${strong} strong cards`); // goes to the bot's log
  const move = best(legal, (move) => -Math.abs(Number(move) - expected));
  return { move, note: `${strong} strong cards` }; // the note shows in replays
}

// Play low while the bid is exactly made, and high otherwise.
function play({ view, legal }) {
  const sign = view.tricks[view.seat] === view.bids[view.seat] ? -1 : 1;
  return best(legal, (card) => sign * power(card, view.trump));
}

// Keep wild cards for last, then name the colour held most. A call (`!`) comes first, so wins ties.
function shed({ view, legal }) {
  return best(legal, (move) => {
    if (["draw", "pass", "ignore"].includes(move)) return -1;
    const color = move.replace("!", "").split(":")[1];
    return color ? view.hand.filter((card) => card.startsWith(`${color}-`)).length : 1000;
  });
}

await run(() => new Bot());
