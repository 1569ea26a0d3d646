// Draws a score sheet, and its totals as a chart of the race.
"use strict";

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function roundStep(span, mostTicks) {
  for (let power = 1; ; power *= 10) {
    for (const size of [1, 2, 5]) if (span / (size * power) <= mostTicks) return size * power;
  }
}

class Sheet {
  static PLOT = { left: 34, right: 388, top: 10, bottom: 148 };

  constructor(frames) {
    this.frames = frames;
    this.about = frames.match.sheet;
    this.panel = document.getElementById("sheet");
    this.race = document.getElementById("race");
    if (!this.about) return;
    const { legend, measure, target } = this.about;
    this.panel.hidden = this.race.hidden = false;
    this.panel.classList.toggle("tight", frames.match.names.length > 4);
    this.panel.querySelector("small").textContent = legend;
    let title = target === null ? `The race, in ${measure}` : `The race to ${target} ${measure}`;
    if (frames.match.lowest_wins) title = `The lowest wins${target === null ? "" : `, when someone has ${target} ${measure}`}`;
    this.race.querySelector("h2").textContent = this.race.querySelector("svg").ariaLabel = title;

    // The axes are those of the whole match, so that they stand still.
    const frameOfEachSheet = new Map(frames.slots.map(([sheet], frame) => [sheet, frame]));
    const points = [...frameOfEachSheet.values()].flatMap((frame) => this.points(frames.rows(frame)));
    const totals = [0, target ?? 0, ...new Set(points.flatMap((point) => point.totals))];
    this.low = Math.min(...totals);
    this.high = Math.max(this.low + 1, ...totals);
    this.length = points.reduce((longest, point) => Math.max(longest, point.x), 1);
  }

  // Rows lie at their labels where those are numbers. A race that has no row 0 starts from nothing.
  points(rows) {
    const numbered = rows.every((row) => /^\d+$/.test(row.label));
    const points = rows.map((row, index) => ({ x: numbered ? Number(row.label) : index + 1, totals: row.totals }));
    return points[0]?.x === 0 ? points : [{ x: 0, totals: this.frames.match.names.map(() => 0) }, ...points];
  }

  draw(frame) {
    // A forfeited seat's column is its stand-in's, so the end needs a row for what counts.
    const withScores = frame === this.frames.last && this.frames.match.forfeits.length > 0;
    const sheet = `${this.frames.slots[frame][0]} ${withScores}`;
    if (!this.about || this.shown === (this.shown = sheet)) return;
    const rows = this.frames.rows(frame);
    const scores = { label: "final", cells: this.frames.match.scores.map((score) => `score ${score}`) };
    this.drawTable(withScores ? [...rows, scores] : rows);
    this.drawRace(this.points(rows));
  }

  drawTable(rows) {
    const heads = this.frames.match.names.map((name, seat) =>
      Object.assign(element("th", seatColor(seat), element("bdi", "", name)), { title: this.frames.match.fullNames[seat] }),
    );
    // The last word of a cell is its main figure.
    const cell = (text) => {
      const split = text.lastIndexOf(" ") + 1;
      return element("td", "", element("small", "", text.slice(0, split)), element("b", "", text.slice(split)));
    };
    const body = rows.map((row) => element("tr", "", element("th", "", row.label), ...row.cells.map(cell)));
    const table = this.panel.querySelector("table");
    const head = element("tr", "", element("th", "", this.about.heading), ...heads);
    table.replaceChildren(element("thead", "", head), element("tbody", "", ...body));
    table.parentNode.scrollTop = table.offsetHeight;
  }

  drawRace(points) {
    const { left, right, top, bottom } = Sheet.PLOT;
    const x = (value) => left + (value / this.length) * (right - left);
    const [lowEnd, highEnd] = this.frames.match.lowest_wins ? [top, bottom] : [bottom, top]; // the leader is on top
    const y = (value) => lowEnd + ((value - this.low) / (this.high - this.low)) * (highEnd - lowEnd);
    const across = (value, kind) => shape("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) });
    const parts = [];
    const step = roundStep(this.high - this.low, 6);
    for (let value = Math.ceil(this.low / step) * step; value <= this.high; value += step) {
      parts.push(across(value, "grid"), shape("text", { class: "end", x: left - 6, y: y(value) + 4 }, value));
    }
    for (let value = 0; value <= this.length; value += roundStep(this.length, 8)) {
      parts.push(shape("text", { x: x(value), y: bottom + 17 }, value));
    }
    if (this.about.target !== null) parts.push(across(this.about.target, "target"));
    this.frames.match.names.forEach((name, seat) => {
      const path = points.map((point) => [x(point.x), y(point.totals[seat])]);
      const [cx, cy] = path.at(-1);
      const line = shape("polyline", { points: path.join(" ") });
      parts.push(shape("g", { class: seatColor(seat) }, shape("title", {}, name), line, shape("circle", { cx, cy, r: 4 })));
    });
    this.race.querySelector("svg").replaceChildren(...parts);
  }
}
