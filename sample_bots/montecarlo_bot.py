"""sample:montecarlo. It plays Oh Well and SmartMatch, and at Oh Well it is the bot to beat.

For each decision it deals the cards that it cannot see, in a way that fits all that it has seen,
tries each candidate move on that deal, and plays the rest out by rules of thumb. It repeats this
for a fixed number of play-outs, and makes the move that did best. Sets of cards are bit masks,
because the play-outs are where the time goes.
"""

import time

from referee.bot import Bot, run

PLAYOUTS = 300  # a decision
PLAYOUTS_A_MILLISECOND = 1.5  # under a short clock; a play-out takes about a tenth of a millisecond


class MonteCarlo(Bot):
    def start(self, match):
        player = {"oh-well": OhWellPlayer, "smartmatch": SmartMatchPlayer}.get(match.game)
        self.player = player and player(match.rules, match.players)

    def move(self, turn):
        if not self.player:
            return turn.legal[0], f"cannot search: it does not know {turn.game}"
        for event in turn.events:
            self.player.observe(event)
        moves = self.player.candidates(turn.view, turn.legal) if len(turn.legal) > 1 else turn.legal
        return moves[0] if len(moves) == 1 else search(self.player, moves, turn)


def search(player, moves, turn):
    """Every move meets the same sampled deals, so luck cancels out of the comparison."""
    playouts, deadline = PLAYOUTS, float("inf")
    if turn.time_ms is not None:
        playouts = min(playouts, int(turn.time_ms * PLAYOUTS_A_MILLISECOND))
        deadline = time.process_time() + turn.time_ms / 2000  # only a very slow machine meets this
    totals = dict.fromkeys(moves, 0)
    deals = player.sample_deals(turn.view, turn.random)
    samples = 0
    while samples < playouts // len(moves) and time.process_time() < deadline:
        deal = next(deals)
        samples += 1
        for move in moves:
            totals[move] += player.play_out(turn.view, deal, move)
    if not samples:
        return moves[0]
    best = max(moves, key=totals.get)
    return best, f"expects {player.expectation.format(totals[best] / samples)}, over {samples} samples"


# Oh Well. A hand is four masks, one a suit, in which a higher bit is a higher rank.

SUIT = {suit: index for index, suit in enumerate("CDHS")}
CARDS = {rank + suit: (SUIT[suit], 1 << bit) for suit in SUIT for bit, rank in enumerate("23456789TJQKA")}
HIGHEST = [0] + [1 << bit for bit in range(13) for _ in range(1 << bit)]  # a mask's top bit
SIDE_SUITS = [[suit for suit in range(4) if suit != trump] for trump in range(4)]
EXACT_BONUS = 10


class OhWellPlayer:
    expectation = "to gain {:+.1f} points on the others this deal"

    def __init__(self, rules, players):
        self.players = players
        self.must_trump = rules["must_trump"]

    def observe(self, event):
        if event["type"] == "deal":
            self.size = len(event["hand"])
            self.trump = event["trump_card"][1]
            self.played = set()
            self.held = [self.size] * self.players
            self.voids = [set() for _ in range(self.players)]
            self.led = None
        elif event["type"] == "play":
            seat, suit = event["seat"], event["card"][1]
            self.played.add(event["card"])
            self.held[seat] -= 1
            self.led = self.led or suit
            if suit != self.led:
                self.voids[seat].add(self.led)
                if self.must_trump and suit != self.trump:
                    self.voids[seat].add(self.trump)
        elif event["type"] == "trick":
            self.led = None

    def candidates(self, view, legal):
        if view["phase"] == "bid":
            guess = self.guess_tricks(masks(view["hand"]))
            return sorted(legal, key=lambda bid: abs(int(bid) - guess))[:4]
        # Two cards with no live card between them are the same move.
        gone = self.played.difference(view["trick"])
        live = [card for card in CARDS if card not in gone]
        below = {card: live[index - 1] for index, card in enumerate(live) if index}
        return [card for card in legal if below.get(card) not in legal or below[card][1] != card[1]]

    def guess_tricks(self, hand):
        strength = sum(
            0.35 + 0.9 * (bit / 12) ** 2 if suit == SUIT[self.trump] else 0.85 * (bit / 12) ** 7
            for suit in range(4)
            for bit in range(13)
            if hand[suit] >> bit & 1
        )
        return self.size * strength / (strength + 0.26 * self.size * (self.players - 1))

    def sample_hands(self, view, random):
        """Endless deals of the unseen cards that honour every void and the turned card."""
        seat, shown = view["seat"], view["trump_card"]
        known = [view["hand"] if other == seat else [] for other in range(self.players)]
        if self.size == 52 // self.players and view["dealer"] != seat and shown not in self.played:
            known[view["dealer"]] = [shown]
        seen = self.played.union(view["hand"], [shown])
        cards = [card for card in CARDS if card not in seen]
        owners = [other for other, held in enumerate(self.held) for _ in range(held - len(known[other]))]
        barred = [self.voids[owner] for owner in owners] + [()] * (len(cards) - len(owners))  # set aside
        room = {suit: [place for place, void in enumerate(barred) if suit not in void] for suit in SUIT}
        while True:
            random.shuffle(cards)
            # Pass each misfit on to a place that can hold it. This ends, as the true deal fits.
            for place, void in enumerate(barred):
                while cards[place][1] in void:
                    other = random.choice(room[cards[place][1]])
                    cards[place], cards[other] = cards[other], cards[place]
            hands = [list(hand) for hand in known]
            for place, owner in enumerate(owners):
                hands[owner].append(cards[place])
            yield hands

    def sample_deals(self, view, random):
        """Each is the hands, and the tricks that each seat still needs for its bid."""
        for hands in self.sample_hands(view, random):
            hands = [masks(hand) for hand in hands]
            needs = [
                (round(self.guess_tricks(hand)) if bid is None else bid) - tricks
                for hand, bid, tricks in zip(hands, view["bids"], view["tricks"], strict=True)
            ]
            yield hands, needs

    def play_out(self, view, deal, move):
        """This seat's points for the deal, less the mean of the others'."""
        hands, needs = [hand.copy() for hand in deal[0]], deal[1].copy()
        seat, tricks = view["seat"], view["tricks"].copy()
        opening = []
        if view["phase"] == "bid":
            needs[seat] = int(move)
        else:
            opening = [CARDS[card] for card in (*view["trick"], move)]
            hands[seat][opening[-1][0]] ^= opening[-1][1]
        leader = view["leader"]
        for _ in view["hand"]:
            leader = play_trick(hands, needs, leader, opening, SUIT[self.trump], self.must_trump)
            opening = []
            tricks[leader] += 1
            needs[leader] -= 1
        points = [taken if needs[other] else taken + EXACT_BONUS for other, taken in enumerate(tricks)]
        return points[seat] - (sum(points) - points[seat]) / (self.players - 1)


def masks(cards):
    hand = [0, 0, 0, 0]
    for card in cards:
        suit, bit = CARDS[card]
        hand[suit] |= bit
    return hand


def play_trick(hands, needs, leader, opening, trump, must_trump):
    """Finish the trick that began with `opening`, and return its winner. A seat on its bid ducks."""
    players = len(hands)
    if opening:
        led, best = opening[0]
    else:
        led, best = any_card(hands[leader], trump, high=needs[leader] != 0)
        hands[leader][led] ^= best
    winner, best_suit = leader, led
    for position in range(1, players):
        seat = (leader + position) % players
        if position < len(opening):
            suit, card = opening[position]
        else:
            hand, wants = hands[seat], needs[seat]
            suit = led if hand[led] else trump if hand[trump] and (must_trump or wants) else None
            if suit is None:
                suit, card = any_card(hand, trump, high=not wants)
            else:
                cards = hand[suit]
                losers = cards & (best - 1) if suit == best_suit else 0 if suit == trump else cards
                winners = cards ^ losers
                is_last = position == players - 1
                if not wants:
                    card = HIGHEST[losers] or (HIGHEST[cards] if is_last else cards & -cards)
                elif not winners:
                    card = cards & -cards
                else:
                    card = winners & -winners if is_last or suit != led else HIGHEST[winners]
            hand[suit] ^= card
        if card > best if suit == best_suit else suit == trump:
            winner, best_suit, best = seat, suit, card
    return winner


def any_card(hand, trump, high):
    """The highest or lowest card outside trumps, or failing that of trumps."""
    choice, chosen = trump, 0
    for suit in SIDE_SUITS[trump]:
        cards = hand[suit]
        if cards:
            card = HIGHEST[cards] if high else cards & -cards
            if not chosen or (card > chosen if high else card < chosen):
                choice, chosen = suit, card
    cards = hand[trump]
    return choice, chosen or (HIGHEST[cards] if high else cards & -cards)


# SmartMatch. A card is one bit, and a hand or a colour is a mask.

LONGEST_PLAYOUT = 150  # turns


class SmartMatchPlayer:
    expectation = "to finish ahead of {:.1f} seats"

    def __init__(self, rules, players):
        self.players = players
        self.ends_at_first = rules["end"] == "first"
        self.bit = {card: 1 << index for index, card in enumerate(rules["cards"])}
        self.wild = self.mask(
            card for card in self.bit if card.startswith("dragon-") or card.endswith("-bag")
        )
        parts = {card: card.split("-") for card in self.bit}
        self.colors = {
            color: self.mask(card for card in parts if parts[card][0] == color) & ~self.wild
            for color in rules["colors"]
        }
        amounts = {}
        for card, bit in self.bit.items():
            amounts[parts[card][1]] = amounts.get(parts[card][1], 0) | bit
        self.same_amount = {bit: amounts[parts[card][1]] for card, bit in self.bit.items()}
        self.dragons = {bit: parts[card][1] for card, bit in self.bit.items() if parts[card][0] == "dragon"}

    def mask(self, cards):
        return sum(self.bit[card] for card in cards)

    def observe(self, event):
        if event["type"] == "deal":
            self.pile = [event["top"]]
        elif event["type"] == "play":
            self.pile.append(event["card"])
        elif event["type"] == "reshuffle":
            del self.pile[:-1]

    def candidates(self, view, legal):
        """It always calls and catches, and draws only when it must."""
        moves = [move for move in legal if move not in ("draw", "pass", "ignore") and move + "!" not in legal]
        if len(view["hand"]) == 1:
            return moves[:1]
        # Naming a colour that it does not hold is seldom worth the play-outs.
        hand = self.mask(view["hand"])
        useful = [
            move for move in moves if ":" not in move or hand & self.colors[move.rstrip("!").split(":")[1]]
        ]
        return useful or moves

    def sample_deals(self, view, random):
        """Each is the hands, the stock, and the order that the pile would be shuffled into."""
        seen = {*view["hand"], *self.pile}
        unseen = [bit for card, bit in self.bit.items() if card not in seen]
        pile = [self.bit[card] for card in self.pile]
        while True:
            random.shuffle(unseen)
            random.shuffle(pile)
            stock = unseen.copy()
            hands = [
                self.mask(view["hand"]) if seat == view["seat"] else sum(stock.pop() for _ in range(held))
                for seat, held in enumerate(view["counts"])
            ]
            yield hands, pile + stock

    def play_out(self, view, deal, move):
        """How many seats finish behind this one. Played cards go under the stock, for want of a shuffle."""
        hands, stock = deal[0].copy(), deal[1].copy()
        me = seat = view["seat"]
        direction = view["direction"]
        name, _, named = move.rstrip("!").partition(":")
        card, color = self.bit[name], self.colors[named or name.split("-")[0]]
        for _ in range(LONGEST_PLAYOUT):
            dragon = self.dragons.get(card)
            if card:
                hands[seat] ^= card
                fits = color | self.same_amount[card] | self.wild
                stock.insert(0, card)
                if dragon == "reverse":
                    direction = -direction
                elif dragon == "draw":
                    for other, hand in enumerate(hands):
                        if hand and other != seat and len(stock) > 2:
                            hands[other] |= stock.pop() | stock.pop()
                if not hands[seat] and (seat == me or self.ends_at_first or hands.count(0) == len(hands) - 1):
                    break
            if dragon != "extra" or not hands[seat] & fits:
                for _ in range(2 if dragon == "skip" else 1):
                    seat = (seat + direction) % self.players
                    while not hands[seat]:
                        seat = (seat + direction) % self.players
                for _ in range(2):
                    if not hands[seat] & fits and len(stock) > 1:
                        hands[seat] |= stock.pop()
            card, color = self.shed(hands[seat], fits)
        mine = size(hands[me])
        return sum(size(hand) > mine for hand in hands)

    def shed(self, hand, fits):
        """A card of the longest colour that fits, else a wild one, else 0; and the next colour."""
        playable = hand & fits
        plain = playable & ~self.wild
        choice, longest = 0, -1
        if playable:
            for color in self.colors.values():
                if (plain & color or not plain) and size(hand & color) > longest:
                    choice, longest = color, size(hand & color)
        cards = plain & choice or playable
        return cards & -cards, choice


size = int.bit_count

if __name__ == "__main__":
    run(MonteCarlo())
