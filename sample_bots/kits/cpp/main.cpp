// Your strategy. `move` is called for each decision, and returns one of `turn.legal`.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

#include "referee.hpp"

using referee::Reply;
using referee::Turn;

// The first of the legal moves that are worth most.
template <class Worth>
std::string best(const Turn& turn, Worth worth) {
    return *std::max_element(turn.legal.begin(), turn.legal.end(),
                             [&](const auto& a, const auto& b) { return worth(a) < worth(b); });
}

// 0 for a two and 12 for an ace, plus 13 for a trump.
int power(const std::string& card, char trump) {
    return int(std::string_view("23456789TJQKA").find(card[0])) + (card[1] == trump ? 13 : 0);
}

Reply bid(const Turn& turn) {
    char trump = turn.view["trump"].text()[0];
    int strong = 0;
    for (const auto& card : turn.view["hand"].texts())
        strong += card[0] == 'A' || card[0] == 'K' || power(card, trump) >= 19;
    // A quarter of the deck is strong, so with four players each such card is worth about a trick.
    double expected = strong * 4.0 / turn.view["bids"].items().size();
    std::cout << "deal " << turn.view["deal"] << ": " << strong << " strong cards\n";  // goes to the bot's log
    auto move = best(turn, [&](const auto& move) { return -std::abs(std::stoi(move) - expected); });
    return {move, std::to_string(strong) + " strong cards"};  // the note shows in replays
}

// Play low while the bid is exactly made, and high otherwise.
Reply play(const Turn& turn) {
    char trump = turn.view["trump"].text()[0];
    auto seat = turn.view["seat"].integer();
    int sign = turn.view["tricks"][seat].integer() == turn.view["bids"][seat].integer() ? -1 : 1;
    return best(turn, [&](const auto& card) { return sign * power(card, trump); });
}

// Keep wild cards for last, then name the colour held most. A call (`!`) comes first, so wins ties.
Reply shed(const Turn& turn) {
    auto hand = turn.view["hand"].texts();
    return best(turn, [&](std::string move) -> long {
        if (move == "draw" || move == "pass" || move == "ignore") return -1;
        if (move.back() == '!') move.pop_back();
        auto colon = move.find(':');
        if (colon == std::string::npos) return 1000;
        auto prefix = move.substr(colon + 1) + "-";
        return std::count_if(hand.begin(), hand.end(), [&](const auto& card) { return card.find(prefix) == 0; });
    });
}

// Each match gets a new Bot, so its members are the place to remember `turn.events`.
struct Bot : referee::Player {
    Reply move(const Turn& turn) override {
        if (turn.game == "oh-well") return turn.view["phase"].text() == "bid" ? bid(turn) : play(turn);
        if (turn.game == "smartmatch") return shed(turn);
        return turn.legal[turn.random() % turn.legal.size()];
    }
};

int main() { referee::run<Bot>(); }
