// A bot for both games on the stock msgpack-cxx, written from protocol.md alone.
// To compile quickly, it turns the optimiser off and uses the library's first API, without its adaptors.
#pragma GCC optimize("O0,no-inline")
#define MSGPACK_DEFAULT_API_VERSION 1
#define MSGPACK_NO_BOOST
#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/sbuffer.hpp>
#include <msgpack/unpack.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

using Object = msgpack::object;
using Text = std::string_view;

struct Items {
    const Object &array;
    const Object *begin() const { return array.via.array.ptr; }
    const Object *end() const { return begin() + array.via.array.size; }
};

static Text text(const Object &value) { return {value.via.str.ptr, value.via.str.size}; }
static int number(const Object &value) { return static_cast<int>(value.via.i64); }
static int rank(Text card) { return static_cast<int>(Text("23456789TJQKA").find(card[0])); }

static const Object &get(const Object &map, Text key) {
    for (unsigned i = 0; i < map.via.map.size; ++i)
        if (text(map.via.map.ptr[i].key) == key) return map.via.map.ptr[i].val;
    std::fprintf(stderr, "no key %s\n", std::string(key).c_str());
    std::exit(1);
}

struct Bot {
    bool oh_well = false;
    int seat = 0;
    int taken = 0;            // Oh Well: our tricks in this deal
    std::string color, weak;  // SmartMatch: the colour in force, and the last that a rival passed on

    void follow(const Object &event) {
        Text type = text(get(event, "type"));
        if (type == "deal") taken = 0;
        if (type == "trick" && number(get(event, "seat")) == seat) ++taken;
        if (type == "play" && !oh_well) color = text(get(event, "color"));
        if (type == "pass" && number(get(event, "seat")) != seat) weak = color;
    }

    int oh_well_worth(Text move, const Object &view) const {
        char trump = text(get(view, "trump"))[0];
        auto power = [&](Text card) { return rank(card) + (card[1] == trump ? 13 : 0); };
        if (text(get(view, "phase")) == "bid") {
            int likely = 0;
            for (auto &card : Items{get(view, "hand")}) likely += power(text(card)) >= 18;
            return -std::abs(std::atoi(std::string(move).c_str()) - likely);
        }
        return taken == number(get(view, "bids").via.array.ptr[seat]) ? -power(move) : power(move);
    }

    int smartmatch_worth(Text move) const {
        if (move.find('-') == Text::npos) return 0;
        auto colon = move.find(':');
        Text leaves = colon == Text::npos ? move : move.substr(colon + 1);
        return 1 + (colon == Text::npos) + (!weak.empty() && leaves.substr(0, weak.size()) == weak ? 2 : 0);
    }

    Text choose(const Object &turn) {
        for (auto &event : Items{get(turn, "events")}) follow(event);
        Text best;
        int most = -1000;
        for (auto &move : Items{get(turn, "legal")}) {
            int worth = oh_well ? oh_well_worth(text(move), get(turn, "view")) : smartmatch_worth(text(move));
            if (worth > most) most = worth, best = text(move);
        }
        return best;
    }

    void answer(const Object &message) {
        msgpack::sbuffer reply;
        msgpack::packer<msgpack::sbuffer> packer(reply);
        auto put = [&](Text word) { packer.pack_str(word.size()).pack_str_body(word.data(), word.size()); };
        Text type = text(get(message, "type"));
        if (type == "hello") {
            oh_well = text(get(message, "game")) == "oh-well";
        } else if (type == "start") {
            seat = number(get(message, "seat"));
            color.clear(), weak.clear();
            std::fprintf(stderr, "c++: %s in seat %d\n", oh_well ? "oh-well" : "smartmatch", seat);
        } else if (type != "turn") {
            return;
        }
        if (type == "turn") {
            Text move = choose(message);
            packer.pack_map(4);
            put("type"), put("move");
            put("id"), packer.pack_int(number(get(message, "id")));
            put("move"), put(move);
            put("note"), put(oh_well ? "c++: taken " + std::to_string(taken) : "c++: weak colour " + weak);
        } else {
            packer.pack_map(1);
            put("type"), put("ready");
        }
        std::fwrite(reply.data(), 1, reply.size(), stdout);
        std::fflush(stdout);
    }
};

int main() {
    Bot bot;
    msgpack::unpacker unpacker;
    for (;;) {
        unpacker.reserve_buffer(65536);
        ssize_t count = read(0, unpacker.buffer(), 65536);
        if (count <= 0) return count < 0;
        unpacker.buffer_consumed(count);
        for (msgpack::object_handle message; unpacker.next(message);) bot.answer(message.get());
    }
}
