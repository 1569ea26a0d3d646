//! Your strategy. `choose` is called for each decision, and returns one of `turn.legal`.

mod referee;

use referee::{Player, Reply, Turn};

/// Each match gets a new Bot, so its fields are the place to remember `turn.events`.
#[derive(Default)]
struct Bot {}

impl Player for Bot {
    fn choose(&mut self, turn: &mut Turn) -> Reply {
        match turn.game {
            "oh-well" if turn.view["phase"].text() == "bid" => bid(turn),
            "oh-well" => play(turn),
            "smartmatch" => shed(turn),
            _ => Reply::new(turn.legal[turn.random.below(turn.legal.len())]),
        }
    }
}

/// The first of the legal moves that are worth most.
fn best(turn: &Turn, worth: impl Fn(&str) -> i64) -> Reply {
    Reply::new(turn.legal.iter().min_by_key(|choice| -worth(choice)).unwrap())
}

/// 0 for a two and 12 for an ace, plus 13 for a trump.
fn power(card: &str, trump: &str) -> i64 {
    "23456789TJQKA".find(&card[..1]).unwrap() as i64 + if card.ends_with(trump) { 13 } else { 0 }
}

fn bid(turn: &Turn) -> Reply {
    let view = turn.view;
    let is_strong = |card: &&str| card.starts_with(['A', 'K']) || power(card, view["trump"].text()) >= 19;
    let strong = view["hand"].texts().filter(is_strong).count() as i64;
    // A quarter of the deck is strong, so with four players each such card is worth about a trick.
    let players = view["bids"].items().len() as i64;
    let error = |bid: &str| (bid.parse::<i64>().unwrap() * players - strong * 4).abs();
    println!("deal {}: {strong} strong cards", view["deal"].integer()); // goes to the bot's log
    best(turn, |bid| -error(bid)).with_note(format!("{strong} strong cards")) // the note shows in replays
}

/// Play low while the bid is exactly made, and high otherwise.
fn play(turn: &Turn) -> Reply {
    let view = turn.view;
    let seat = view["seat"].integer() as usize;
    let sign = if view["tricks"][seat] == view["bids"][seat] { -1 } else { 1 };
    best(turn, |card| sign * power(card, view["trump"].text()))
}

/// Keep wild cards for last, then name the colour held most. A call (`!`) comes first, so wins ties.
fn shed(turn: &Turn) -> Reply {
    let held =
        |prefix: &str| turn.view["hand"].texts().filter(|card| card.starts_with(prefix)).count() as i64;
    best(turn, |choice| match choice.trim_end_matches('!').split_once(':') {
        Some((_, color)) => held(&format!("{color}-")),
        None if matches!(choice, "draw" | "pass" | "ignore") => -1,
        None => 1000,
    })
}

fn main() -> std::io::Result<()> {
    referee::run(Bot::default)
}
