// The plumbing: the message loop, and the part of msgpack that the referee's protocol uses.

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand"
	"os"
	"sort"
)

// Player decides. If it also has a method End(result Value), that hears how the match ended:
// "events", "scores" and "places".
type Player interface {
	Move(turn Turn) Reply
}

// Turn is one decision.
type Turn struct {
	Legal  []string
	View   Value
	Events []Value // what this seat has seen since its last turn
	TimeMs Value   // nil with no clock
	Game   string
	Rules  Value
	Random *rand.Rand // seeded afresh for each match
}

// Reply is a move, and an optional note for the replay.
type Reply struct {
	Move, Note string
}

// Value is any part of a message: view.Get("hand").At(0).Text(). A missing key gives nil.
type Value struct {
	Raw any // nil, bool, int64, string, []any or map[string]any
}

func (v Value) IsNil() bool          { return v.Raw == nil }
func (v Value) Bool() bool           { return v.Raw.(bool) }
func (v Value) Int() int             { return int(v.Raw.(int64)) }
func (v Value) Text() string         { return v.Raw.(string) }
func (v Value) Get(key string) Value { return Value{v.Raw.(map[string]any)[key]} }
func (v Value) At(index int) Value   { return Value{v.Raw.([]any)[index]} }
func (v Value) String() string       { return fmt.Sprint(v.Raw) }

func (v Value) Items() (items []Value) {
	for _, item := range v.Raw.([]any) {
		items = append(items, Value{item})
	}
	return items
}

func (v Value) Texts() (texts []string) {
	for _, item := range v.Raw.([]any) {
		texts = append(texts, item.(string))
	}
	return texts
}

const noteLimit = 1000

// Before any init function runs, keep stdout for the referee and send all other printing to stderr.
var wire = func() *os.File {
	kept := os.Stdout
	os.Stdout = os.Stderr
	return kept
}()

// Run plays until the input ends, with a new Player for each match.
func Run(newPlayer func() Player) {
	in := bufio.NewReader(os.Stdin)
	var hello Value
	var player Player
	var random *rand.Rand
	for {
		raw, err := decode(in)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		switch message := (Value{raw}); message.Get("type").Text() {
		case "hello":
			hello = message
			send(map[string]any{"type": "ready"})
		case "start":
			random = rand.New(rand.NewSource(int64(message.Get("seed").Int())))
			player = newPlayer()
			send(map[string]any{"type": "ready"})
		case "turn":
			sendMove(message.Get("id"), player.Move(Turn{
				Legal:  message.Get("legal").Texts(),
				View:   message.Get("view"),
				Events: message.Get("events").Items(),
				TimeMs: message.Get("time_ms"),
				Game:   hello.Get("game").Text(),
				Rules:  hello.Get("rules"),
				Random: random,
			}))
		case "end":
			if listener, ok := player.(interface{ End(result Value) }); ok {
				listener.End(message)
			}
		}
	}
}

func sendMove(id Value, reply Reply) {
	fields := map[string]any{"type": "move", "id": id.Raw, "move": reply.Move}
	if note := []rune(reply.Note); len(note) > noteLimit {
		fields["note"] = string(note[:noteLimit])
	} else if len(note) > 0 {
		fields["note"] = string(note)
	}
	send(fields)
}

func send(fields map[string]any) {
	if _, err := wire.Write(encode(nil, fields)); err != nil {
		log.Fatal(err)
	}
}

// decode waits for one whole value, and for no byte beyond it.
func decode(in *bufio.Reader) (any, error) {
	tag, err := in.ReadByte()
	if err != nil {
		return nil, err
	}
	// A number, or a length, is in the tag itself or in the bytes after it.
	number, size := uint64(0), 0
	switch {
	case tag >= 0x80 && tag <= 0x9f:
		number = uint64(tag & 0x0f)
	case tag >= 0xa0 && tag <= 0xbf:
		number = uint64(tag & 0x1f)
	case tag == 0xcc, tag == 0xd0, tag == 0xd9:
		size = 1
	case tag == 0xcd, tag == 0xd1, tag == 0xda, tag == 0xdc, tag == 0xde:
		size = 2
	case tag == 0xce, tag == 0xd2, tag == 0xdb, tag == 0xdd, tag == 0xdf:
		size = 4
	case tag == 0xcf, tag == 0xd3:
		size = 8
	}
	for i := 0; i < size; i++ {
		next, err := in.ReadByte()
		if err != nil {
			return nil, err
		}
		number = number<<8 | uint64(next)
	}
	switch {
	case tag <= 0x7f, tag >= 0xe0:
		return int64(int8(tag)), nil
	case tag <= 0x8f, tag >= 0xde:
		return decodeMap(in, number)
	case tag <= 0x9f, tag >= 0xdc:
		return decodeArray(in, number)
	case tag <= 0xbf, tag >= 0xd9:
		text := make([]byte, number)
		_, err := io.ReadFull(in, text)
		return string(text), err
	case tag == 0xc0:
		return nil, nil
	case tag == 0xc2, tag == 0xc3:
		return tag == 0xc3, nil
	case tag >= 0xcc && tag <= 0xcf:
		return int64(number), nil
	case tag >= 0xd0 && tag <= 0xd3:
		spare := 64 - 8*size
		return int64(number<<spare) >> spare, nil
	}
	return nil, fmt.Errorf("msgpack type %#x is not in the protocol", tag)
}

func decodeArray(in *bufio.Reader, length uint64) (items []any, err error) {
	items = make([]any, length)
	for i := range items {
		if items[i], err = decode(in); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func decodeMap(in *bufio.Reader, length uint64) (map[string]any, error) {
	flat, err := decodeArray(in, 2*length)
	entries := make(map[string]any, length)
	for i := 0; i < len(flat); i += 2 {
		entries[flat[i].(string)] = flat[i+1]
	}
	return entries, err
}

// encode appends a value to out.
func encode(out []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(out, 0xc0)
	case bool:
		if value {
			return append(out, 0xc3)
		}
		return append(out, 0xc2)
	case int64:
		return encodeInteger(out, value)
	case string:
		if len(value) >= 32 && len(value) < 256 {
			return append(encodeTagged(out, 0xd9, int64(len(value)), 1), value...)
		}
		return append(encodeLength(out, len(value), 0xa0, 32, 0xda), value...)
	case []any:
		out = encodeLength(out, len(value), 0x90, 16, 0xdc)
		for _, item := range value {
			out = encode(out, item)
		}
		return out
	case map[string]any:
		keys := make([]string, 0, len(value))
		for key := range value {
			keys = append(keys, key)
		}
		sort.Strings(keys) // so that the same reply is always the same bytes
		out = encodeLength(out, len(value), 0x80, 16, 0xde)
		for _, key := range keys {
			out = encode(encode(out, key), value[key])
		}
		return out
	}
	panic(fmt.Sprintf("the protocol cannot carry a %T", value))
}

func encodeInteger(out []byte, number int64) []byte {
	if number >= -32 && number < 128 {
		return append(out, byte(number))
	}
	tag, magnitude := byte(0xcc), uint64(number)
	if number < 0 {
		tag, magnitude = 0xd0, uint64(^number)<<1 // one more bit, for the sign
	}
	size := 1
	for magnitude>>(8*size) != 0 {
		tag, size = tag+1, size*2
	}
	return encodeTagged(out, tag, number, size)
}

func encodeLength(out []byte, length int, shortTag byte, shortLimit int, tag16 byte) []byte {
	switch {
	case length < shortLimit:
		return append(out, shortTag+byte(length))
	case length < 65536:
		return encodeTagged(out, tag16, int64(length), 2)
	}
	return encodeTagged(out, tag16+1, int64(length), 4)
}

func encodeTagged(out []byte, tag byte, number int64, size int) []byte {
	out = append(out, tag)
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		out = append(out, byte(number>>shift))
	}
	return out
}
