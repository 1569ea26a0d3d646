"""A second reading of each game, from events alone, that shares no code with the games.

A watcher follows one seat's events, and says what that seat's view and legal moves must be.
`check_cards` follows the open events, and accounts for every card.
"""

from tests.games.support import of_type

RANKS = "23456789TJQKA"


class OhWellWatcher:
    def __init__(self, rules, players, seat):
        self.rules, self.players, self.seat = rules, players, seat
        self.table = {"seat": seat, "deal": 0, "scores": [0] * players}

    def see(self, event):
        table = self.table
        match event:
            case {"type": "deal", "dealer": dealer, "hand": hand, "trump_card": card}:
                table.update(deal=table["deal"] + 1, dealer=dealer, hand=list(hand), trick=[])
                table.update(trump_card=card, trump=card[1], leader=(dealer + 1) % self.players)
                table.update(bids=[None] * self.players, tricks=[0] * self.players)
            case {"type": "bid", "seat": seat, "bid": bid}:
                table["bids"][seat] = bid
            case {"type": "play", "seat": seat, "card": card}:
                table["trick"].append(card)
                if seat == self.seat:
                    table["hand"].remove(card)
            case {"type": "trick", "seat": seat}:
                suits = [card[1] for card in table["trick"]]
                winning = table["trump"] if table["trump"] in suits else suits[0]
                ranks = [RANKS.index(rank) if suit == winning else -1 for rank, suit in table["trick"]]
                assert seat == (table["leader"] + ranks.index(max(ranks))) % self.players
                table["tricks"][seat] += 1
                table.update(leader=seat, trick=[])
            case {"type": "score"}:
                points = [n + 10 * (n == bid) for n, bid in zip(table["tricks"], table["bids"], strict=True)]
                table["scores"] = [sum(pair) for pair in zip(table["scores"], points, strict=True)]
                assert event == {"type": "score", "points": points} | {
                    key: table[key] for key in ("bids", "tricks", "scores")
                }

    def ask(self):
        view = {**self.table, "phase": "bid" if None in self.table["bids"] else "play"}
        hand = sorted(view["hand"], key=lambda card: (card[1], RANKS.index(card[0])))
        if view["phase"] == "bid":
            assert view["bids"].count(None) == (view["dealer"] - self.seat) % self.players + 1
            hooked = self.rules["hook"] and self.seat == view["dealer"]
            barred = len(hand) - sum(filter(None, view["bids"])) if hooked else None
            return view, [str(bid) for bid in range(len(hand) + 1) if bid != barred]
        assert self.seat == (view["leader"] + len(view["trick"])) % self.players
        if not view["trick"]:
            return view, hand
        followers = [card for card in hand if card[1] == view["trick"][0][1]]
        trumps = [card for card in hand if card[1] == view["trump"] and self.rules["must_trump"]]
        return view, followers or trumps or hand

    @staticmethod
    def check_cards(state, rules):
        """Each deal's cards are distinct, and each is played once, by its holder, or is still held."""
        for event in state.events:
            if event["type"] == "deal":
                hands = [set(hand) for hand in event["hands"]]
                assert len(set().union(*hands)) == len(event["hands"][0]) * state.players
            elif event["type"] == "play":
                hands[event["seat"]].remove(event["card"])
            elif event["type"] == "score":
                assert not any(hands)
        assert hands == [set(state.view(seat)["hand"]) for seat in range(state.players)]

    @staticmethod
    def turned_up(order, state):
        return []


class HeartsWatcher:
    def __init__(self, rules, players, seat):
        self.seat, self.table = seat, {"seat": seat, "deal": 0, "scores": [0] * 4}

    def see(self, event):
        table = self.table
        match event:
            case {"type": "deal", "hand": hand}:
                passing = ["left", "right", "across", "none"][table["deal"] % 4]
                table.update(deal=table["deal"] + 1, passing=passing, hand=list(hand), passed=[], received=[])
                table.update(trick=[], taken=[0] * 4, leader=None, hearts_broken=False)
                table["phase"] = "play" if passing == "none" else "pass"
            case {"type": "pass", "card": card}:
                table["hand"].remove(card)
                table["passed"].append(card)
            case {"type": "receive", "cards": cards}:
                table.update(hand=table["hand"] + cards, received=cards, phase="play")
            case {"type": "play", "seat": seat, "card": card}:
                table["leader"] = table["leader"] if table["trick"] else seat
                table["trick"].append(card)
                table["hearts_broken"] |= card[1] == "H" or card == "QS"
                if seat == self.seat:
                    table["hand"].remove(card)
            case {"type": "trick", "seat": seat}:
                trick = table["trick"]
                ranks = [RANKS.index(rank) if suit == trick[0][1] else -1 for rank, suit in trick]
                assert seat == (table["leader"] + ranks.index(max(ranks))) % 4
                table["taken"][seat] += "".join(trick).count("H") + 13 * ("QS" in trick)
                table["trick"] = []
            case {"type": "score"}:
                taken = table["taken"]
                points = [0 if own == 26 else 26 for own in taken] if 26 in taken else taken
                table["scores"] = [sum(pair) for pair in zip(table["scores"], points, strict=True)]
                assert event == {"type": "score", "taken": taken, "points": points, "scores": table["scores"]}

    def ask(self):
        hand = sorted(self.table["hand"], key=lambda card: (card[1], RANKS.index(card[0])))
        view = {**self.table, "hand": hand}
        if view["phase"] == "pass":
            return view, hand
        if not view["trick"]:
            leads = [card for card in hand if card[1] != "H" or view["hearts_broken"]]
            return {**view, "leader": self.seat}, ["2C"] if len(hand) == 13 else leads or hand
        followers = [card for card in hand if card[1] == view["trick"][0][1]]
        harmless = [card for card in hand if len(hand) < 13 or (card[1] != "H" and card != "QS")]
        return view, followers or harmless or hand

    @staticmethod
    def check_cards(state, rules):
        """Each card is passed the right way and played once, by its holder, or is still held."""
        for event in state.events:
            if event["type"] == "deal":
                hands, passed = [set(hand) for hand in event["hands"]], [set() for _ in range(4)]
                steps = [1, -1, 2, 0][(event["deal"] - 1) % 4]
                assert len(set().union(*hands)) == 52
            elif event["type"] in ("play", "pass"):
                hands[event["seat"]].remove(event["card"])
                passed[(event["seat"] + steps) % 4].add(event["card"])
            elif event["type"] == "receive":
                assert list(map(set, event["received"])) == passed
                hands = list(map(set.union, hands, passed))
        assert hands == [set(state.view(seat)["hand"]) for seat in range(4)]

    @staticmethod
    def turned_up(order, state):
        return ["2C"]  # its holder is seen to lead


class SmartMatchWatcher:
    def __init__(self, rules, players, seat):
        self.rules, self.players, self.seat = rules, players, seat
        self.table = {"seat": seat, "direction": 1, "drawn": 0, "out": [], "counts": [5] * players}
        self.uncalled = self.extra = self.last_play = None

    def see(self, event):
        table = self.table
        match event:
            case {"type": "deal", "hand": hand, "top": top}:
                stock = len(self.rules["cards"]) - 5 * self.players - 1
                table.update(hand=list(hand), top=top, color=top.split("-")[0], stock=stock)
                self.pile = 1
            case {"type": "play", "seat": seat, "card": card}:
                if self.extra != seat and self.last_play:
                    table["drawn"] = 0
                table.update(top=card, color=event["color"])
                table["counts"][seat] -= 1
                table["direction"] *= -1 if card == "dragon-reverse" else 1
                if seat == self.seat:
                    table["hand"].remove(card)
                self.pile += 1
                self.uncalled = seat if table["counts"][seat] == 1 and not event["called"] else None
                self.extra = seat if card == "dragon-extra" and table["counts"][seat] else None
                self.last_play = event
            case {"type": "draw", "seat": seat, "count": count}:
                assert ("cards" in event) == (seat == self.seat)
                table["hand"] += event.get("cards", [])
                table["counts"][seat] += count
                table["stock"] -= count
                if event["reason"] == "turn":
                    table["drawn"] = 1 if self.last_play else table["drawn"] + 1
                    self.uncalled = self.last_play = None
            case {"type": "pass"}:
                table["drawn"] = 0
                self.uncalled = self.extra = self.last_play = None
            case {"type": "catch"}:
                self.uncalled = None
            case {"type": "reshuffle", "stock": stock}:
                assert (table["stock"], stock) == (0, self.pile - 1)
                table["stock"], self.pile = stock, 1
            case {"type": "out", "seat": seat}:
                table["out"].append(seat)

    def ask(self):
        view = {**self.table, "hand": sorted(self.table["hand"], key=self.rules["cards"].index)}
        # `ignore` makes no event, but a seat is asked only once about each missed call.
        target, self.uncalled = self.uncalled, None
        if target not in (None, self.seat):
            return {**view, "phase": "catch", "target": target}, ["catch", "ignore"]
        view.update(phase="extra" if self.extra == self.seat else "play", target=None)
        if view["phase"] == "play" and self.last_play:
            view["drawn"] = 0
        moves = []
        for card in view["hand"]:
            color, amount, *bag = card.split("-")
            if bag or color == "dragon":
                moves += [f"{card}:{named}" for named in self.rules["colors"]]
            elif color == view["color"] or amount == view["top"].split("-")[1]:
                moves.append(card)
        if len(view["hand"]) == 2:
            moves = [move + call for move in moves for call in ("!", "")]
        may_draw = view["phase"] == "play" and view["drawn"] < 2 and view["stock"] + self.pile > 1
        return view, [*moves, "draw" if may_draw else "pass"]

    @staticmethod
    def check_cards(state, rules):
        """Every card comes from where it lay, and the places add up to the deck."""
        hands, pile = [set(hand) for hand in state.events[0]["hands"]], [state.events[0]["top"]]
        stock = set(rules["cards"]).difference(pile, *hands)
        for event in state.events:
            if event["type"] == "play":
                hands[event["seat"]].remove(event["card"])
                pile.append(event["card"])
            elif event["type"] == "draw":
                assert stock >= set(event["cards"])
                stock -= set(event["cards"])
                hands[event["seat"]] |= set(event["cards"])
            elif event["type"] == "reshuffle":
                stock, pile = stock | set(pile[:-1]), pile[-1:]
        assert hands == [set(state.view(seat)["hand"]) for seat in range(state.players)]
        assert len(stock) == state.view(0)["stock"]
        assert len(stock) + len(pile) + sum(map(len, hands)) == len(rules["cards"])

    @staticmethod
    def turned_up(order, state):
        """The wild cards that were shown and went under the stock."""
        top = of_type("deal", state.events)[0]["top"]
        return order[5 * state.players : order.index(top)] if top in order else []


WATCHERS = {"oh-well": OhWellWatcher, "smartmatch": SmartMatchWatcher, "hearts": HeartsWatcher}
