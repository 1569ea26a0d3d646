// The plumbing: the message loop, and the part of msgpack that the referee's protocol uses.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <ostream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace referee {

// Any part of a message: view["hand"][0].text(). A missing key gives nil, and `<<` prints it all.
class Value {
public:
    enum Kind { Nil, Boolean, Integer, Text, Array, Map };

    Value() = default;
    // An array has its items. A map has its keys and values in turn.
    Value(Kind kind, std::vector<Value> parts) : kind_(kind), parts_(std::move(parts)) {}
    Value(Kind kind, std::int64_t number) : kind_(kind), number_(number) {}
    explicit Value(std::string text) : kind_(Text), text_(std::move(text)) {}

    Kind kind() const { return kind_; }
    bool nil() const { return kind_ == Nil; }
    bool boolean() const { return as(Boolean).number_; }
    std::int64_t integer() const { return as(Integer).number_; }
    const std::string& text() const { return as(Text).text_; }
    const std::vector<Value>& items() const { return as(Array).parts_; }
    const std::vector<Value>& parts() const { return parts_; }
    const Value& operator[](std::size_t index) const { return items().at(index); }

    const Value& operator[](std::string_view key) const {
        static const Value missing;
        for (std::size_t at = 0; at < as(Map).parts_.size(); at += 2)
            if (parts_[at].text() == key) return parts_[at + 1];
        return missing;
    }

    std::vector<std::string> texts() const {
        std::vector<std::string> all;
        for (const auto& item : items()) all.push_back(item.text());
        return all;
    }

private:
    const Value& as(Kind wanted) const {
        if (kind_ != wanted) refuse(wanted);
        return *this;
    }

    [[noreturn]] void refuse(Kind wanted) const {
        const char* names[] = {"nil (or no such key)", "a boolean", "an integer", "a string", "an array", "a map"};
        throw std::runtime_error(std::string("wanted ") + names[wanted] + " but found " + names[kind_]);
    }

    Kind kind_ = Nil;
    std::int64_t number_ = 0;
    std::string text_;
    std::vector<Value> parts_;
};

inline std::ostream& operator<<(std::ostream& out, const Value& value) {
    if (value.nil()) return out << "nil";
    if (value.kind() == Value::Boolean) return out << (value.boolean() ? "true" : "false");
    if (value.kind() == Value::Integer) return out << value.integer();
    if (value.kind() == Value::Text) return out << value.text();
    bool is_map = value.kind() == Value::Map;
    out << (is_map ? '{' : '[');
    for (std::size_t at = 0; at < value.parts().size(); ++at)
        out << (at == 0 ? "" : is_map && at % 2 ? ": " : ", ") << value.parts()[at];
    return out << (is_map ? '}' : ']');
}

struct Turn {
    std::vector<std::string> legal;
    const Value& view;
    const std::vector<Value>& events;  // what this seat has seen since its last turn
    const Value& time_ms;              // nil with no clock
    const std::string& game;
    const Value& rules;
    std::mt19937& random;  // seeded afresh for each match
};

struct Reply {
    std::string move, note;
    Reply(std::string move, std::string note = "") : move(std::move(move)), note(std::move(note)) {}
    Reply(const char* move) : move(move) {}
};

struct Player {
    virtual ~Player() = default;
    virtual Reply move(const Turn& turn) = 0;
    // Hears how the match ended: "events", "scores" and "places".
    virtual void end(const Value& /*result*/) {}
};

namespace msgpack {

struct EndOfInput {};

inline std::uint64_t read_unsigned(std::FILE* in, int size) {
    std::uint64_t number = 0;
    while (size--) {
        int byte = getc_unlocked(in);
        if (byte == EOF) throw EndOfInput{};
        number = number << 8 | unsigned(byte);
    }
    return number;
}

inline Value read_string(std::FILE* in, std::size_t size) {
    std::string text(size, '\0');
    if (std::fread(text.data(), 1, size, in) < size) throw EndOfInput{};
    return Value(std::move(text));
}

inline Value read(std::FILE* in);

inline Value read_parts(std::FILE* in, Value::Kind kind, std::size_t length) {
    std::vector<Value> parts(kind == Value::Map ? 2 * length : length);
    for (auto& part : parts) part = read(in);
    return {kind, std::move(parts)};
}

// Waits for one whole value, and for no byte beyond it.
inline Value read(std::FILE* in) {
    int tag = int(read_unsigned(in, 1));
    if (tag < 0x80) return {Value::Integer, tag};
    if (tag < 0x90) return read_parts(in, Value::Map, tag - 0x80);
    if (tag < 0xa0) return read_parts(in, Value::Array, tag - 0x90);
    if (tag < 0xc0) return read_string(in, tag - 0xa0);
    if (tag == 0xc0) return {};
    if (tag == 0xc2 || tag == 0xc3) return {Value::Boolean, tag == 0xc3};
    if (tag >= 0xe0) return {Value::Integer, tag - 0x100};
    if (tag >= 0xde) return read_parts(in, Value::Map, read_unsigned(in, 2 << (tag - 0xde)));
    if (tag >= 0xdc) return read_parts(in, Value::Array, read_unsigned(in, 2 << (tag - 0xdc)));
    if (tag >= 0xd9) return read_string(in, read_unsigned(in, 1 << (tag - 0xd9)));
    if (tag >= 0xcc && tag <= 0xcf) return {Value::Integer, std::int64_t(read_unsigned(in, 1 << (tag - 0xcc)))};
    if (tag >= 0xd0 && tag <= 0xd3) {
        int size = 1 << (tag - 0xd0), spare = 64 - 8 * size;
        return {Value::Integer, std::int64_t(read_unsigned(in, size) << spare) >> spare};
    }
    throw std::runtime_error("msgpack type " + std::to_string(tag) + " is not in the protocol");
}

inline void write_tagged(std::string& out, int tag, std::uint64_t number = 0, int size = 0) {
    out += char(tag);
    while (size--) out += char(number >> 8 * size);
}

inline void write_length(std::string& out, std::size_t length, int short_tag, std::size_t short_limit, int tag16) {
    if (length < short_limit) write_tagged(out, short_tag + int(length));
    else if (length < 65536) write_tagged(out, tag16, length, 2);
    else write_tagged(out, tag16 + 1, length, 4);
}

inline void write_map_length(std::string& out, std::size_t length) { write_length(out, length, 0x80, 16, 0xde); }

inline void write_integer(std::string& out, std::int64_t number) {
    if (number >= -32 && number < 128) return write_tagged(out, int(number));
    int width = 0;
    while (width < 3 && (number < 0 ? ~number >> ((8 << width) - 1) : number >> (8 << width))) ++width;
    write_tagged(out, (number < 0 ? 0xd0 : 0xcc) + width, number, 1 << width);
}

inline void write_string(std::string& out, const std::string& text) {
    if (text.size() >= 32 && text.size() < 256) write_tagged(out, 0xd9, text.size(), 1);
    else write_length(out, text.size(), 0xa0, 32, 0xda);
    out += text;
}

inline void write(std::string& out, const Value& value) {
    if (value.nil()) return write_tagged(out, 0xc0);
    if (value.kind() == Value::Boolean) return write_tagged(out, value.boolean() ? 0xc3 : 0xc2);
    if (value.kind() == Value::Integer) return write_integer(out, value.integer());
    if (value.kind() == Value::Text) return write_string(out, value.text());
    if (value.kind() == Value::Array) write_length(out, value.parts().size(), 0x90, 16, 0xdc);
    else write_map_length(out, value.parts().size() / 2);
    for (const auto& part : value.parts()) write(out, part);
}

}  // namespace msgpack

// Before main() begins, keep stdout for the referee and send all other printing to stderr.
inline std::FILE* const wire = [] {
    std::FILE* kept = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // so that a crash loses no line of the log
    return kept;
}();

inline void send(const std::string& bytes) {
    std::fwrite(bytes.data(), 1, bytes.size(), wire);
    std::fflush(wire);
}

inline void send_ready() {
    std::string bytes;
    msgpack::write_map_length(bytes, 1);
    for (const char* word : {"type", "ready"}) msgpack::write_string(bytes, word);
    send(bytes);
}

inline void send_move(const Value& id, const Reply& reply) {
    std::string bytes;
    msgpack::write_map_length(bytes, reply.note.empty() ? 3 : 4);
    for (const char* word : {"type", "move", "move", reply.move.c_str(), "id"}) msgpack::write_string(bytes, word);
    msgpack::write(bytes, id);
    if (!reply.note.empty()) {
        // A long note is cut, and never inside a UTF-8 character.
        std::size_t cut = 1000;
        while (cut > 0 && cut < reply.note.size() && (reply.note[cut] & 0xc0) == 0x80) --cut;
        msgpack::write_string(bytes, "note");
        msgpack::write_string(bytes, reply.note.substr(0, cut));
    }
    send(bytes);
}

// Play until the input ends, with a new Bot, which is a Player, for each match.
template <class Bot>
void run() try {
    Value hello;
    std::mt19937 random;
    std::unique_ptr<Player> bot;
    while (true) {
        Value message = msgpack::read(stdin);
        std::string type = message["type"].text();
        if (type == "hello") {
            hello = std::move(message);
            send_ready();
        } else if (type == "start") {
            random.seed(std::uint32_t(message["seed"].integer()));
            bot.reset();
            bot = std::make_unique<Bot>();
            send_ready();
        } else if (type == "turn") {
            send_move(message["id"], bot->move({message["legal"].texts(), message["view"], message["events"].items(),
                                                message["time_ms"], hello["game"].text(), hello["rules"], random}));
        } else if (type == "end") {
            bot->end(message);
        }
    }
} catch (const msgpack::EndOfInput&) {
}

}  // namespace referee
