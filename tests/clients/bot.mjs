// A bot for both games on the stock @msgpack/msgpack, written from protocol.md alone.
import { decodeMultiStream, encode } from "@msgpack/msgpack";

const rank = (card) => "23456789TJQKA".indexOf(card[0]);
const best = (items, worth) => items.reduce((a, b) => (worth(b) > worth(a) ? b : a));

// The hand is rebuilt from events, so that it can be held against the view.
function follow(state, event) {
  if (event.type === "deal") {
    state.hand = [...event.hand];
    state.played = [];
  } else if (event.type === "play") {
    state.played.push(event.card);
    if (event.seat === state.seat) state.hand.splice(state.hand.indexOf(event.card), 1);
  } else if (event.type === "draw" && event.seat === state.seat) {
    state.hand.push(...event.cards);
  }
}

function ohWell({ view, legal }, { seat, played }) {
  if (view.phase === "bid") {
    const likely = view.hand.filter((card) => rank(card) >= (card[1] === view.trump ? 7 : 12)).length;
    return [best(legal, (bid) => -Math.abs(bid - likely)), `${likely} likely tricks`];
  }
  const known = [...played, ...view.hand, view.trump_card];
  const unseenAbove = (card) =>
    12 - rank(card) - known.filter((other) => other[1] === card[1] && rank(other) > rank(card)).length;
  const strength = (card) => (card[1] === view.trump ? 13 : 0) - unseenAbove(card);
  if (view.tricks[seat] === view.bids[seat]) return [best(legal, (card) => -strength(card)), "ducking"];
  return [best(legal, strength), "going for the trick"];
}

function smartMatch({ view, legal }) {
  // Cards come before draw and pass, calls before silence, and catch before ignore; ties keep that order.
  const worth = (move) => {
    if (!move.includes("-")) return -100;
    const color = move.match(/:(\w+)/)?.[1] ?? move.split("-")[0];
    return view.hand.filter((card) => card.startsWith(`${color}-`)).length - (move.includes(":") ? 50 : 0);
  };
  return [best(legal, worth), `${view.hand.length} cards on ${view.top}`];
}

let game, state;
for await (const message of decodeMultiStream(process.stdin)) {
  if (message.type === "hello") {
    game = message.game;
    process.stdout.write(encode({ type: "ready" }));
  } else if (message.type === "start") {
    state = { seat: message.seat, hand: [], played: [] };
    console.error(`js: ${game} in seat ${state.seat}`);
    process.stdout.write(encode({ type: "ready" }));
  } else if (message.type === "turn") {
    for (const event of message.events) follow(state, event);
    if ([...state.hand].sort().join() !== [...message.view.hand].sort().join()) {
      throw new Error(`the events give the hand ${state.hand}, and the view ${message.view.hand}`);
    }
    const [move, why] = (game === "oh-well" ? ohWell : smartMatch)(message, state);
    process.stdout.write(encode({ type: "move", id: message.id, move, note: `js: ${why}` }));
  }
}
