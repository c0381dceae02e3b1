// The whole recording from left to right: the tempo curve, the loop, and the bars to look at.

class Timeline {
  #area = byId("timeline");
  #canvas = element("canvas");
  #playhead = element("div", { id: "playhead" });
  #looped = [];
  #tracks = [];

  constructor({ seconds }, bars, actions) {
    Object.assign(this, { seconds, bars });
    this.#area.append(this.#canvas, this.#playhead);
    new ResizeObserver(() => this.#draw()).observe(this.#area);
    pickWithPointer(this.#area, {
      at: ({ x }) => {
        const { left, width } = this.#canvas.getBoundingClientRect();
        return ((x - left) / width) * seconds;
      },
      pick: actions.seek,
      span: (first, last) => actions.loopOver(bars.at(first), bars.at(last)),
      anchor: () => actions.here().onset,
    });
  }

  follow(seconds) {
    this.#playhead.style.transform = `translateX(${(100 * seconds) / this.seconds}%)`;
  }

  showLoop(played) {
    this.#looped = played;
    this.#draw();
  }

  showTracks(tracks) {
    this.#tracks = tracks;
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#area;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.#canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const colour = (name) => getComputedStyle(this.#area).getPropertyValue(`--${name}`);
    const x = (seconds) => (seconds / this.seconds) * width;
    const shade = (bars, style, top, depth) => {
      pen.fillStyle = style;
      pen.beginPath();
      for (const bar of bars) pen.rect(x(bar.onset), top, Math.max(x(bar.offset - bar.onset), 2), depth);
      pen.fill();
    };
    const marked = (field) => {
      const written = new Set(this.#tracks.flatMap((track) => track[field]));
      return this.bars.list.filter((bar) => written.has(bar.bar));
    };
    const doubtful = this.bars.list.filter((bar) => bar.doubtful);
    shade(this.#looped, `${colour("accent")}2a`, 0, height);
    shade(doubtful, `${colour("doubt")}26`, 0, height);
    shade(doubtful, colour("doubt"), 0, 3);
    shade(marked("bars"), "#f0a63c", height - 3, 3);
    shade(marked("strained"), colour("strain"), height - 6, 6);
    this.#drawNames(pen, x, height, colour);
    this.#drawTempo(pen, x, width, height, colour);
  }

  #drawNames(pen, x, height, colour) {
    let [freeBelow, freeAbove] = [0, 0];
    for (const bar of this.bars.list) {
      const left = x(bar.onset);
      if (left >= freeBelow) {
        pen.fillStyle = colour("line");
        pen.fillRect(left, 0, 1, height - 6);
        pen.fillStyle = colour("faint");
        pen.fillText(bar.name, left + 4, height - 9, 50);
        freeBelow = left + 60;
      }
      const opens = this.bars.severalMovements && bar.movement !== this.bars.list[bar.place - 1]?.movement;
      const mark = opens ? `Movement ${bar.movement}` : bar.mark;
      if (opens || (mark && left >= freeAbove)) {
        pen.fillStyle = colour("ink");
        pen.fillText(mark, left + 4, 15, 80);
        freeAbove = left + Math.min(pen.measureText(mark).width, 80) + 8;
      }
    }
  }

  // On a scale that a fermata does not flatten, and on which a steady tempo looks steady.
  #drawTempo(pen, x, width, height, colour) {
    const timed = this.bars.list.filter((bar) => bar.tempo > 0);
    if (!timed.length) return;
    const sorted = timed.map((bar) => bar.tempo).sort((one, other) => one - other);
    const [low, middle, high] = [0.02, 0.5, 0.98].map((share) => sorted[Math.floor(share * sorted.length)]);
    const [slowest, fastest] = [Math.min(low, middle * 0.9), Math.max(high, middle * 1.1)];
    const y = (tempo) => 10 + (height - 34) * clamp((fastest - tempo) / (fastest - slowest), -0.1, 1.1);
    Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 1.5, lineJoin: "round", fillStyle: colour("accent") });
    pen.beginPath();
    timed.forEach((bar, place) => {
      if (!(bar.onset - timed[place - 1]?.offset < 1)) pen.moveTo(x(bar.onset), y(bar.tempo)); // after a pause
      pen.lineTo(x((bar.onset + bar.offset) / 2), y(bar.tempo));
    });
    pen.stroke();
    Object.assign(pen, { textAlign: "right", strokeStyle: colour("paper"), lineWidth: 6 });
    for (const tempo of [slowest, fastest]) {
      const label = [`♩ = ${Math.round(tempo)}`, width - 5, y(tempo) + 4];
      pen.strokeText(...label);
      pen.fillText(...label);
    }
  }
}
