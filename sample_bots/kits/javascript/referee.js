// The plumbing: the message loop, and the part of msgpack that the referee's protocol uses.

// Importing this file keeps stdout for the referee, and sends all other printing to stderr.
const send = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

const NOTE_LIMIT = 1000;

/**
 * Play until the input ends, calling `newBot()` before each match.
 *
 * A bot's `move(turn)` returns a move or `{ move, note }`, and may be async. `turn` has `legal`, `view`,
 * `events` (since the last turn), `timeMs` (null with no clock), `game`, `rules`, and `random()`, which is
 * like Math.random but seeded for each match. An optional `end({ events, scores, places })` hears the result.
 */
export async function run(newBot) {
  let hello, bot, random;
  for await (const message of decodeStream(process.stdin)) {
    if (message.type === "hello") {
      hello = message;
      send(encode({ type: "ready" }));
    } else if (message.type === "start") {
      random = seededRandom(message.seed);
      bot = await newBot();
      send(encode({ type: "ready" }));
    } else if (message.type === "turn") {
      const { id, legal, view, events, time_ms: timeMs } = message;
      const turn = { legal, view, events, timeMs, game: hello.game, rules: hello.rules, random };
      send(encode(moveReply(id, await bot.move(turn))));
    } else if (message.type === "end") {
      await bot.end?.(message);
    }
  }
  // A timer or a worker of the bot's would keep Node alive. Leave once the log is written.
  process.stderr.write("", () => process.exit());
}

function moveReply(id, choice) {
  const { move, note } = typeof choice === "object" && choice !== null ? choice : { move: choice };
  if (typeof move !== "string" && typeof move !== "number") {
    throw new TypeError(`the bot's move is ${move}; return one of turn.legal, or { move, note }`);
  }
  const reply = { type: "move", id, move: String(move) };
  if (note != null) reply.note = String(note).slice(0, NOTE_LIMIT);
  return reply;
}

// Math.random cannot be seeded. This is a counter, scrambled by MurmurHash3's last step.
function seededRandom(state) {
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** Yield each value as soon as its last byte has come, however the bytes are split into chunks. */
export async function* decodeStream(chunks) {
  let pending = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length > 0) {
      const decoder = new Decoder(pending);
      let value;
      try {
        value = decoder.value();
      } catch (error) {
        if (error === INCOMPLETE) break;
        throw error;
      }
      pending = pending.subarray(decoder.at);
      yield value;
    }
  }
}

const INCOMPLETE = Symbol("the rest of this value has not come yet");

class Decoder {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  value() {
    const tag = this.unsigned(1);
    if (tag < 0x80) return tag;
    if (tag < 0x90) return this.map(tag - 0x80);
    if (tag < 0xa0) return this.array(tag - 0x90);
    if (tag < 0xc0) return this.string(tag - 0xa0);
    if (tag === 0xc0) return null;
    if (tag === 0xc2 || tag === 0xc3) return tag === 0xc3;
    if (tag >= 0xe0) return tag - 0x100;
    if (tag >= 0xde) return this.map(this.unsigned(2 << (tag - 0xde)));
    if (tag >= 0xdc) return this.array(this.unsigned(2 << (tag - 0xdc)));
    if (tag >= 0xd9) return this.string(this.unsigned(1 << (tag - 0xd9)));
    if (tag >= 0xd0 && tag <= 0xd3) return this.signed(1 << (tag - 0xd0));
    if (tag >= 0xcc && tag <= 0xcf) return this.unsigned(1 << (tag - 0xcc));
    throw new Error(`msgpack type 0x${tag.toString(16)} is not in the protocol`);
  }

  // Step over `size` bytes, and give where they begin.
  take(size) {
    if (this.at + size > this.bytes.length) throw INCOMPLETE;
    this.at += size;
    return this.at - size;
  }

  unsigned(size) {
    const at = this.take(size);
    return size === 8 ? Number(this.bytes.readBigUInt64BE(at)) : this.bytes.readUIntBE(at, size);
  }

  signed(size) {
    const at = this.take(size);
    return size === 8 ? Number(this.bytes.readBigInt64BE(at)) : this.bytes.readIntBE(at, size);
  }

  string(size) {
    const at = this.take(size);
    return this.bytes.toString("utf8", at, at + size);
  }

  array(length) {
    return Array.from({ length }, () => this.value());
  }

  map(length) {
    return Object.fromEntries(Array.from({ length }, () => [this.value(), this.value()]));
  }
}

export function encode(value) {
  const bytes = [];
  write(bytes, value);
  return Buffer.from(bytes);
}

function write(bytes, value) {
  if (value === null) {
    bytes.push(0xc0);
  } else if (typeof value === "boolean") {
    bytes.push(value ? 0xc3 : 0xc2);
  } else if (Number.isSafeInteger(value)) {
    writeInteger(bytes, value);
  } else if (typeof value === "string") {
    const text = Buffer.from(value, "utf8");
    if (text.length >= 32 && text.length < 256) writeTagged(bytes, 0xd9, text.length, 1);
    else writeLength(bytes, text.length, 0xa0, 32, 0xda);
    for (const byte of text) bytes.push(byte);
  } else if (Array.isArray(value)) {
    writeLength(bytes, value.length, 0x90, 16, 0xdc);
    for (const item of value) write(bytes, item);
  } else if (typeof value === "object") {
    const entries = Object.entries(value);
    writeLength(bytes, entries.length, 0x80, 16, 0xde);
    for (const item of entries.flat()) write(bytes, item);
  } else {
    throw new TypeError(`the protocol cannot carry ${String(value)}`);
  }
}

function writeInteger(bytes, number) {
  if (number >= -32 && number < 128) return bytes.push(number & 0xff);
  const fits = (bits) => (number < 0 ? number >= -(2 ** (bits - 1)) : number < 2 ** bits);
  const width = [8, 16, 32, 64].findIndex(fits);
  writeTagged(bytes, (number < 0 ? 0xd0 : 0xcc) + width, number, 1 << width);
}

function writeLength(bytes, length, shortTag, shortLimit, tag16) {
  if (length < shortLimit) bytes.push(shortTag + length);
  else if (length < 65536) writeTagged(bytes, tag16, length, 2);
  else writeTagged(bytes, tag16 + 1, length, 4);
}

function writeTagged(bytes, tag, number, size) {
  const wide = Buffer.alloc(8);
  wide.writeBigInt64BE(BigInt(number));
  bytes.push(tag, ...wide.subarray(8 - size));
}
