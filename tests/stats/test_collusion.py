"""Leads about help, in simulated leagues."""

import numpy as np
import pytest

from referee.tools.audit.collusion import find_leads

BOTS, HELPER, PARTNER = 12, 3, 7
TEAMS = {bot: bot for bot in range(BOTS)}


def league(seed, matches=600, *, helper_loses=0.0, partner_gains=0.0, forfeits=lambda seated: False):
    chance = np.random.default_rng(seed)
    seats = np.zeros((matches, 4, 9), np.int64)
    seats[:, :, 0] = seats[:, :, 1] = np.arange(matches)[:, None]
    seats[:, :, 2] = seated = chance.random((matches, BOTS)).argsort(axis=1)[:, :4]
    seats[:, :, 8] = forfeits(seated)
    together = ((seated == HELPER).any(axis=1) & (seated == PARTNER).any(axis=1))[:, None]
    merit = chance.normal(size=BOTS)[seated] + chance.normal(size=seated.shape) - 99 * seats[:, :, 8]
    merit += together * (partner_gains * (seated == PARTNER) - helper_loses * (seated == HELPER))
    seats[:, :, 3] = 1 + (-merit).argsort(axis=1).argsort(axis=1)
    # As in a race to 100 points, a strong opponent lowers everyone's score.
    seats[:, :, 4] = np.maximum(0, 100 + 20 * (merit - merit.max(axis=1, keepdims=True)))
    return seats


@pytest.mark.parametrize("forfeits", [lambda seated: False, lambda seated: seated == 0])
def test_at_most_one_honest_league_in_twenty_gets_a_lead(forfeits):
    assert sum(bool(find_leads(league(seed, forfeits=forfeits), TEAMS).leads) for seed in range(60)) <= 3


def test_rotations_that_repeat_a_result_are_not_more_evidence():
    assert sum(bool(find_leads(league(s, 200).repeat(4, axis=0), TEAMS).leads) for s in range(20)) <= 1


def test_a_pair_is_found_and_taints_no_other():
    for seed in range(5):
        [lead] = find_leads(league(seed, helper_loses=2, partner_gains=1), TEAMS).leads
        assert (lead.bot, lead.beside, lead.does_better) in [
            (HELPER, PARTNER, False),
            (PARTNER, HELPER, True),
        ]


def test_a_bot_that_forfeits_unless_its_rival_is_there():
    seats = league(
        1, 100, forfeits=lambda seated: (seated == HELPER) & ~(seated == PARTNER).any(axis=1)[:, None]
    )
    [lead] = find_leads(seats, TEAMS).leads
    assert (lead.bot, lead.beside, lead.measure, lead.does_better) == (HELPER, PARTNER, "forfeits", True)


def test_nothing_is_tested_where_all_always_meet_or_none_has_played():
    seats = league(1)
    seats[:, :, 2] = range(4)
    assert find_leads(seats, TEAMS).pairs_tested == find_leads(seats[:0], TEAMS).pairs_tested == 0
