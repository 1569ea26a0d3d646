#include "referee.hpp"

using referee::Value;

std::string hex(const std::string& bytes) {
    std::string digits;
    for (unsigned char byte : bytes) digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return digits;
}

std::string spell(const Value& value) {
    if (value.nil()) return "null";
    if (value.kind() == Value::Boolean) return value.boolean() ? "true" : "false";
    if (value.kind() == Value::Integer) return std::to_string(value.integer());
    if (value.kind() == Value::Text) return '"' + hex(value.text()) + '"';
    bool is_map = value.kind() == Value::Map;
    std::string inside;
    for (std::size_t at = 0; at < value.parts().size(); ++at)
        inside += (at == 0 ? "" : is_map && at % 2 ? ":" : ",") + spell(value.parts()[at]);
    return is_map ? '{' + inside + '}' : '[' + inside + ']';
}

struct Probe : referee::Player {
    int turns = 0;

    referee::Reply move(const referee::Turn& turn) override {
        auto time = turn.time_ms.nil() ? "none" : std::to_string(turn.time_ms.integer());
        auto note = std::to_string(++turns) + " " + time + " " + std::to_string(turn.events.size()) + " ";
        for (int i = 0; i < 30000; ++i) note += "🂡я";
        return {turn.legal[0], note};
    }

    void end(const Value& result) override { std::printf("scored %d\n", int(result["scores"][0].integer())); }
};

int main(int arguments, char**) try {
    if (arguments == 1) return referee::run<Probe>(), 0;
    while (true) {
        Value value = referee::msgpack::read(stdin);
        std::string bytes;
        referee::msgpack::write(bytes, value);
        std::fprintf(stderr, "%s\n%s\n", spell(value).c_str(), hex(bytes).c_str());
    }
} catch (const referee::msgpack::EndOfInput&) {
}
