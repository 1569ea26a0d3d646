import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;

/** The plumbing: the message loop, and the part of msgpack that the referee's protocol uses. */
public final class Referee {
    private static final int NOTE_LIMIT = 1000;

    private Referee() {}

    public interface Player {
        Reply move(Turn turn);

        /** Hears how the match ended: "events", "scores" and "places". */
        default void end(Value result) {}
    }

    /**
     * One decision. {@code events} is what this seat has seen since its last turn, {@code timeMs} is nil with
     * no clock, and {@code random} is seeded afresh for each match.
     */
    public record Turn(
            List<String> legal, Value view, List<Value> events, Value timeMs, String game, Value rules, Random random) {}

    public record Reply(String move, String note) {
        public Reply(String move) {
            this(move, null);
        }
    }

    /** Any part of a message: {@code view.get("hand").get(0).text()}. A missing key gives nil. */
    public record Value(Object raw) {
        public boolean isNil() {
            return raw == null;
        }

        public boolean bool() {
            return as(Boolean.class);
        }

        public int integer() {
            return Math.toIntExact(as(Long.class));
        }

        public String text() {
            return as(String.class);
        }

        public Value get(String key) {
            return new Value(as(Map.class).get(key));
        }

        public Value get(int index) {
            return new Value(as(List.class).get(index));
        }

        public List<Value> items() {
            List<?> items = as(List.class);
            return items.stream().map(Value::new).toList();
        }

        public List<String> texts() {
            return items().stream().map(Value::text).toList();
        }

        @Override
        public String toString() {
            return String.valueOf(raw);
        }

        private <T> T as(Class<T> kind) {
            if (!kind.isInstance(raw)) throw new IllegalStateException(raw + " is not a " + kind.getSimpleName());
            return kind.cast(raw);
        }
    }

    /** Play until the input ends, with a new Player for each match. From here on, System.out goes to stderr. */
    public static void run(Supplier<Player> newPlayer) throws IOException {
        System.setOut(System.err);
        var in = new DataInputStream(new BufferedInputStream(System.in));
        var wire = new FileOutputStream(FileDescriptor.out);
        byte[] ready = encode(Map.of("type", "ready"));
        Value hello = null;
        Player player = null;
        Random random = null;
        try {
            while (true) {
                var message = new Value(read(in));
                switch (message.get("type").text()) {
                    case "hello" -> {
                        hello = message;
                        wire.write(ready);
                    }
                    case "start" -> {
                        random = new Random(message.get("seed").integer());
                        player = newPlayer.get();
                        wire.write(ready);
                    }
                    case "turn" -> {
                        var turn = new Turn(message.get("legal").texts(), message.get("view"),
                                message.get("events").items(), message.get("time_ms"),
                                hello.get("game").text(), hello.get("rules"), random);
                        wire.write(encode(moveReply(message.get("id"), player.move(turn))));
                    }
                    case "end" -> player.end(message);
                    default -> {}
                }
            }
        } catch (EOFException end) {
            System.exit(0); // a thread pool of the bot's would keep the JVM alive
        }
    }

    private static Map<String, Object> moveReply(Value id, Reply reply) {
        var fields = new LinkedHashMap<String, Object>();
        fields.put("type", "move");
        fields.put("id", id.raw());
        fields.put("move", reply.move());
        String note = reply.note();
        if (note != null) fields.put("note", note.substring(0, Math.min(note.length(), NOTE_LIMIT)));
        return fields;
    }

    /** Waits for one whole value: null, a Boolean, a Long, a String, a List or a Map. */
    static Object read(DataInputStream in) throws IOException {
        int tag = in.readUnsignedByte();
        if (tag < 0x80) return (long) tag;
        if (tag < 0x90) return readMap(in, tag - 0x80);
        if (tag < 0xa0) return readArray(in, tag - 0x90);
        if (tag < 0xc0) return readString(in, tag - 0xa0);
        if (tag >= 0xe0) return (long) (tag - 0x100);
        return switch (tag) {
            case 0xc0 -> null;
            case 0xc2 -> false;
            case 0xc3 -> true;
            case 0xcc -> (long) in.readUnsignedByte();
            case 0xcd -> (long) in.readUnsignedShort();
            case 0xce -> Integer.toUnsignedLong(in.readInt());
            case 0xd0 -> (long) in.readByte();
            case 0xd1 -> (long) in.readShort();
            case 0xd2 -> (long) in.readInt();
            case 0xcf, 0xd3 -> in.readLong();
            case 0xd9 -> readString(in, in.readUnsignedByte());
            case 0xda -> readString(in, in.readUnsignedShort());
            case 0xdb -> readString(in, in.readInt());
            case 0xdc -> readArray(in, in.readUnsignedShort());
            case 0xdd -> readArray(in, in.readInt());
            case 0xde -> readMap(in, in.readUnsignedShort());
            case 0xdf -> readMap(in, in.readInt());
            default -> throw new IOException(String.format("msgpack type 0x%x is not in the protocol", tag));
        };
    }

    private static String readString(DataInputStream in, int size) throws IOException {
        byte[] text = new byte[size];
        in.readFully(text);
        return new String(text, UTF_8);
    }

    private static List<Object> readArray(DataInputStream in, int length) throws IOException {
        var items = new ArrayList<Object>();
        for (int i = 0; i < length; i++) items.add(read(in));
        return items;
    }

    private static Map<String, Object> readMap(DataInputStream in, int length) throws IOException {
        var entries = new LinkedHashMap<String, Object>();
        for (int i = 0; i < length; i++) entries.put((String) read(in), read(in));
        return entries;
    }

    static byte[] encode(Object value) {
        var out = new ByteArrayOutputStream();
        write(out, value);
        return out.toByteArray();
    }

    private static void write(ByteArrayOutputStream out, Object value) {
        if (value == null) {
            out.write(0xc0);
        } else if (value instanceof Boolean truth) {
            out.write(truth ? 0xc3 : 0xc2);
        } else if (value instanceof Long number) {
            writeInteger(out, number);
        } else if (value instanceof String string) {
            byte[] text = string.getBytes(UTF_8);
            if (text.length >= 32 && text.length < 256) writeTagged(out, 0xd9, text.length, 1);
            else writeLength(out, text.length, 0xa0, 32, 0xda);
            out.writeBytes(text);
        } else if (value instanceof List<?> items) {
            writeLength(out, items.size(), 0x90, 16, 0xdc);
            for (Object item : items) write(out, item);
        } else if (value instanceof Map<?, ?> entries) {
            writeLength(out, entries.size(), 0x80, 16, 0xde);
            for (var entry : entries.entrySet()) {
                write(out, entry.getKey());
                write(out, entry.getValue());
            }
        } else {
            throw new IllegalArgumentException("the protocol cannot carry " + value);
        }
    }

    private static void writeInteger(ByteArrayOutputStream out, long number) {
        if (number >= -32 && number < 128) {
            out.write((int) number);
            return;
        }
        int width = 0;
        while (width < 3 && (number < 0 ? ~number >> ((8 << width) - 1) : number >> (8 << width)) != 0) width++;
        writeTagged(out, (number < 0 ? 0xd0 : 0xcc) + width, number, 1 << width);
    }

    private static void writeLength(ByteArrayOutputStream out, int length, int shortTag, int shortLimit, int tag16) {
        if (length < shortLimit) out.write(shortTag + length);
        else if (length < 65536) writeTagged(out, tag16, length, 2);
        else writeTagged(out, tag16 + 1, length, 4);
    }

    private static void writeTagged(ByteArrayOutputStream out, int tag, long number, int size) {
        out.write(tag);
        for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) out.write((int) (number >> shift));
    }
}
