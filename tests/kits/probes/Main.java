import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

public class Main implements Referee.Player {
    int turns;

    @Override
    public Referee.Reply move(Referee.Turn turn) {
        String time = turn.timeMs().isNil() ? "none" : "" + turn.timeMs().integer();
        String note = ++turns + " " + time + " " + turn.events().size() + " " + "\ud83c\udca1\u044f".repeat(30000);
        return new Referee.Reply(turn.legal().get(0), note);
    }

    @Override
    public void end(Referee.Value result) {
        System.out.println("scored " + result.get("scores").get(0));
    }

    static String spell(Object value) {
        if (value instanceof String text) return '"' + HexFormat.of().formatHex(text.getBytes(UTF_8)) + '"';
        if (value instanceof List<?> items) return items.stream().map(Main::spell).collect(joining(",", "[", "]"));
        if (value instanceof Map<?, ?> map) {
            return map.keySet().stream().map(key -> spell(key) + ":" + spell(map.get(key))).collect(joining(",", "{", "}"));
        }
        return String.valueOf(value);
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            java.util.concurrent.Executors.newFixedThreadPool(1).submit(() -> {});
            Referee.run(Main::new);
            return;
        }
        var in = new DataInputStream(new BufferedInputStream(System.in));
        try {
            while (true) {
                Object value = Referee.read(in);
                System.err.println(spell(value) + "\n" + HexFormat.of().formatHex(Referee.encode(value)));
            }
        } catch (EOFException end) {
            // all are read
        }
    }
}
