// The story of a match: a link for each line so far, and for marks that are still to come.
"use strict";

class Story {
  // `addressOf` gives a frame's link, and `jump` goes to a frame.
  constructor(list, frames, addressOf, jump) {
    Object.assign(this, { list, frames, addressOf });
    list.onclick = (event) => {
      const item = event.target.closest("li");
      if (!item || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      if (getSelection().isCollapsed) jump(item.frame);
    };
    list.onkeydown = (event) => {
      const side = { ArrowUp: "previousSibling", ArrowDown: "nextSibling" }[event.key];
      if (!side) return;
      event.preventDefault();
      const item = event.target.closest("li")?.[side];
      if (item) jump(item.frame);
    };
  }

  // A mark has a `frame`, a `kind`, which is its class, and a `text`.
  write(viewer, marks) {
    const marksAt = Map.groupBy(marks, (mark) => mark.frame);
    this.items = this.frames.slots.flatMap((_, frame) => {
      const link = (kind, text) =>
        Object.assign(element("a", kind, text), { href: this.addressOf(frame), tabIndex: -1, draggable: false });
      const links = [
        ...this.frames.lines(frame, viewer).map((line) => (line.startsWith("# ") ? link("section", line.slice(2)) : link("", line))),
        ...(marksAt.get(frame) ?? []).map(({ kind, text }) => link(`mark ${kind}`, text)),
      ];
      for (const link of links) link.dataset.move = this.frames.movesMade[frame];
      return links.length ? [Object.assign(element("li", "ahead", ...links), { frame })] : [];
    });
    this.list.replaceChildren(...this.items);
  }

  // The latest line is the story's one stop for the Tab key.
  draw(frame) {
    const hasFocus = this.list.contains(document.activeElement);
    for (const item of this.items) item.classList.toggle("ahead", item.frame > frame);
    if (this.latest) {
      this.latest.classList.remove("now");
      this.latest.firstChild.tabIndex = -1;
    }
    const latest = (this.latest = this.items.findLast((item) => item.frame <= frame));
    if (!latest) return;
    latest.classList.toggle("now", latest.frame === frame);
    latest.firstChild.tabIndex = 0;
    if (hasFocus) latest.firstChild.focus({ preventScroll: true });
    this.list.scrollTop = latest.offsetTop + latest.offsetHeight - 0.75 * this.list.clientHeight;
  }
}
