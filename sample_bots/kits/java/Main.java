import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * Your strategy. {@code move} is called for each decision, and returns one of {@code turn.legal()}.
 * Each match gets a new Main, so its fields are the place to remember {@code turn.events()}.
 */
public class Main implements Referee.Player {
    public static void main(String[] args) throws Exception {
        Referee.run(Main::new);
    }

    @Override
    public Referee.Reply move(Referee.Turn turn) {
        return switch (turn.game()) {
            case "oh-well" -> turn.view().get("phase").text().equals("bid") ? bid(turn) : play(turn);
            case "smartmatch" -> shed(turn);
            default -> new Referee.Reply(turn.legal().get(turn.random().nextInt(turn.legal().size())));
        };
    }

    /** The first of the legal moves that are worth most. */
    static String best(Referee.Turn turn, ToDoubleFunction<String> worth) {
        return Collections.max(turn.legal(), Comparator.comparingDouble(worth));
    }

    /** 0 for a two and 12 for an ace, plus 13 for a trump. */
    static int power(String card, String trump) {
        return "23456789TJQKA".indexOf(card.charAt(0)) + (card.endsWith(trump) ? 13 : 0);
    }

    Referee.Reply bid(Referee.Turn turn) {
        var view = turn.view();
        String trump = view.get("trump").text();
        long strong = view.get("hand").texts().stream()
                .filter(card -> card.startsWith("A") || card.startsWith("K") || power(card, trump) >= 19)
                .count();
        // A quarter of the deck is strong, so with four players each such card is worth about a trick.
        double expected = strong * 4.0 / view.get("bids").items().size();
        System.out.println("deal " + view.get("deal") + ": " + strong + " strong cards"); // goes to the bot's log
        String move = best(turn, bid -> -Math.abs(Integer.parseInt(bid) - expected));
        return new Referee.Reply(move, strong + " strong cards"); // the note shows in replays
    }

    /** Play low while the bid is exactly made, and high otherwise. */
    Referee.Reply play(Referee.Turn turn) {
        var view = turn.view();
        int seat = view.get("seat").integer();
        int sign = view.get("tricks").get(seat).integer() == view.get("bids").get(seat).integer() ? -1 : 1;
        return new Referee.Reply(best(turn, card -> sign * power(card, view.get("trump").text())));
    }

    /** Keep wild cards for last, then name the colour held most. A call ("!") comes first, so wins ties. */
    Referee.Reply shed(Referee.Turn turn) {
        List<String> hand = turn.view().get("hand").texts();
        return new Referee.Reply(best(turn, move -> {
            if (List.of("draw", "pass", "ignore").contains(move)) return -1;
            String[] parts = move.replace("!", "").split(":");
            return parts.length == 1 ? 1000 : hand.stream().filter(card -> card.startsWith(parts[1] + "-")).count();
        }));
    }
}
