// Your strategy. Move is called for each decision, and returns one of turn.Legal.
package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Bot is made afresh for each match, so its fields are the place to remember turn.Events.
type Bot struct{}

func (bot *Bot) Move(turn Turn) Reply {
	switch {
	case turn.Game == "oh-well" && turn.View.Get("phase").Text() == "bid":
		return bid(turn)
	case turn.Game == "oh-well":
		return play(turn)
	case turn.Game == "smartmatch":
		return shed(turn)
	}
	return Reply{Move: turn.Legal[turn.Random.Intn(len(turn.Legal))]}
}

// best gives the first of the legal moves that are worth most.
func best(turn Turn, worth func(move string) float64) string {
	chosen := turn.Legal[0]
	for _, move := range turn.Legal {
		if worth(move) > worth(chosen) {
			chosen = move
		}
	}
	return chosen
}

// power is 0 for a two and 12 for an ace, plus 13 for a trump.
func power(card, trump string) int {
	rank := strings.IndexByte("23456789TJQKA", card[0])
	if card[1:] == trump {
		return rank + 13
	}
	return rank
}

func bid(turn Turn) Reply {
	view, strong := turn.View, 0
	for _, card := range view.Get("hand").Texts() {
		if card[0] == 'A' || card[0] == 'K' || power(card, view.Get("trump").Text()) >= 19 {
			strong++
		}
	}
	// A quarter of the deck is strong, so with four players each such card is worth about a trick.
	expected := float64(strong*4) / float64(len(view.Get("bids").Items()))
	fmt.Printf("deal %v: %d strong cards\n", view.Get("deal"), strong) // goes to the bot's log
	move := best(turn, func(move string) float64 {
		tricks, _ := strconv.Atoi(move)
		return -math.Abs(float64(tricks) - expected)
	})
	return Reply{Move: move, Note: fmt.Sprint(strong, " strong cards")} // the note shows in replays
}

// play goes low while the bid is exactly made, and high otherwise.
func play(turn Turn) Reply {
	view, sign := turn.View, 1
	if seat := view.Get("seat").Int(); view.Get("tricks").At(seat).Int() == view.Get("bids").At(seat).Int() {
		sign = -1
	}
	trump := view.Get("trump").Text()
	return Reply{Move: best(turn, func(card string) float64 { return float64(sign * power(card, trump)) })}
}

// shed keeps wild cards for last, then names the colour held most. A call ("!") comes first, so wins ties.
func shed(turn Turn) Reply {
	hand := turn.View.Get("hand").Texts()
	return Reply{Move: best(turn, func(move string) (held float64) {
		if move == "draw" || move == "pass" || move == "ignore" {
			return -1
		}
		_, color, wild := strings.Cut(strings.TrimSuffix(move, "!"), ":")
		if !wild {
			return 1000
		}
		for _, card := range hand {
			if strings.HasPrefix(card, color+"-") {
				held++
			}
		}
		return held
	})}
}

func main() {
	Run(func() Player { return &Bot{} })
}
