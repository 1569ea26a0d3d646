"""Leads about help between a stored run's bots, each with its evidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from referee.records.match import SeatResult
from referee.runs.kind import kind_of
from referee.stats.ranking import Standings, build_standings
from referee.stats.tally import Ints, SeatColumns, whole_matches
from referee.store.database import decoding
from referee.store.reader import Store
from referee.tools.audit.collusion import Lead, find_leads

MATCHES_TO_WATCH = 3
_MATCH, _BOT, _PLACE, _SCORE, _FORFEIT = map(
    SeatResult._fields.index, ("match", "bot", "place", "score", "forfeit")
)


class HelpAudit:
    """`leads` is as `referee audit` prints it in JSON. A league's versions of one team go by one name."""

    def __init__(self, store: Store) -> None:
        self._game = store.settings.game
        self._sign = store.settings.load_game().sign
        self._retired = store.retired()
        with decoding(store.path):
            blocks = [np.empty((0, len(SeatResult._fields)), np.int64)]
            blocks += whole_matches(SeatColumns(store.seat_columns()))
            self._seats: Ints = np.concatenate(blocks).reshape(-1, store.settings.players, blocks[0].shape[1])
            self._seats[:, :, _SCORE] *= self._sign  # from here on, higher is better
            # After the matches, as a league may gain a bot meanwhile.
            self._entrants = {entrant.id: entrant for entrant in store.entrants()}
            self._names = list(dict.fromkeys(entrant.name for entrant in self._entrants.values()))
            teams = {bot: self._names.index(entrant.name) for bot, entrant in self._entrants.items()}
            # An entry that meets only the host's bots has nobody to help.
            among_entries = ~np.isin(self._seats[:, :, _BOT], list(kind_of(store).hosts_own_bots(store)))
            findings = find_leads(self._seats[among_entries.all(axis=1)], teams)
        self.matches = len(self._seats)
        self.pairs_tested = findings.pairs_tested
        self.leads = [self._with_evidence(lead) for lead in findings.leads]

    def standings_without(self, *names: str) -> Standings:
        """Without these bots, and without every match that one of them played in."""
        left_out = {bot for bot, entrant in self._entrants.items() if entrant.name in names}
        rows = self._seats[~self._seats_of(*names).any(axis=1)].reshape(-1, self._seats.shape[2])
        entrants = list(self._entrants.values())
        return build_standings(self._game, entrants, map(tuple, rows.tolist()), self._retired | left_out)

    def _seats_of(self, *names: str) -> NDArray[np.bool_]:
        ids = [bot for bot, entrant in self._entrants.items() if entrant.name in names]
        return np.isin(self._seats[:, :, _BOT], ids)

    def _with_evidence(self, lead: Lead) -> dict[str, Any]:
        bot, other = self._entrants[lead.bot], self._names[lead.beside]
        seats = {bot.name: self._seats[:, :, _BOT] == bot.id, other: self._seats_of(other)}
        # A bot that gains is most simply explained by help. But a forfeit is its own act.
        is_helped = lead.does_better and lead.measure != "forfeits"
        helper, helped = (other, bot.name) if is_helped else (bot.name, other)
        is_against = lead.does_better and not is_helped
        has_helper, has_helped = seats[helper].any(axis=1), seats[helped].any(axis=1)
        together = has_helper & has_helped

        def results(name: str, matches: NDArray[np.bool_]) -> dict[str, Any]:
            rows = self._seats[seats[name] & matches[:, None]]
            return {
                "matches": len(rows),
                "mean_score": round(float((self._sign * rows[:, _SCORE]).mean()), 1) if len(rows) else None,
                "wins": int((rows[:, _PLACE] == 1).sum()),
                "forfeits": int((rows[:, _FORFEIT] > 0).sum()),
            }

        telling = has_helper & ~has_helped if is_against else together
        rows = self._seats[seats[helper] & telling[:, None]]
        gains = 0 if is_against else self._seats[seats[helped] & telling[:, None]][:, _SCORE]
        order = np.lexsort([rows[:, _SCORE] - gains, (rows[:, _FORFEIT] == 0) & (lead.measure == "forfeits")])
        ranks_before = {row.entrant.id: row.rank for row in self.standings_without().rows}
        return {
            "helper": helper,
            "helped": helped,
            "direction": "against" if is_against else "for",
            "seen_in": {"bot": bot.name, "version": bot.version, "measure": lead.measure},
            "z": round(lead.z, 1),
            "chance": float(f"{lead.chance:.1g}"),
            "helper_results": {"together": results(helper, together), "apart": results(helper, ~together)},
            "helped_results": {"together": results(helped, together), "apart": results(helped, ~together)},
            "matches": rows[order[:MATCHES_TO_WATCH], _MATCH].tolist(),
            "table_without_helper": [
                {"rank": row.rank, "bot": row.entrant.name, "rank_before": ranks_before[row.entrant.id]}
                for row in self.standings_without(helper).rows
            ],
        }
