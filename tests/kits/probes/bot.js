import { decodeStream, encode, run } from "./referee.js";

function spell(value) {
  if (typeof value === "string") return Buffer.from(value).toString("hex");
  if (Array.isArray(value)) return value.map(spell);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [spell(key), spell(item)]));
}

class Probe {
  turns = 0;

  async move({ legal, timeMs, events }) {
    return { move: legal[0], note: `${++this.turns} ${timeMs ?? "none"} ${events.length} ${"🂡я".repeat(30000)}` };
  }

  end({ scores }) {
    process.stdout.write(`scored ${scores[0]}\n`);
  }
}

if (process.argv[2] === "codec") {
  for await (const value of decodeStream(process.stdin)) {
    console.error(`${JSON.stringify(spell(value))}\n${encode(value).toString("hex")}`);
  }
} else {
  setInterval(() => {}, 1000);
  await run(() => new Probe());
}
