// The engraved score. Each system is a picture, with marks laid over it in shares of its size.

const STAFF_SPACE = 180; // in the pictures' units

class ScoreView {
  #area = byId("score");
  #cursor = element("div", { id: "cursor" });
  #boxes = new Map(); // by written bar
  #zoom = 1;

  constructor({ folder, engraving }, bars, actions) {
    this.engraving = engraving;
    // An orchestra's systems are slow to load, and the browser's own lazy loading takes too many at once.
    const nearView = new IntersectionObserver((changes) => {
      for (const { target, isIntersecting } of changes) {
        target.querySelector("img")?.remove();
        if (isIntersecting) target.prepend(element("img", { alt: "", src: target.dataset.picture }));
      }
    }, { root: this.#area, rootMargin: "50% 0px" });
    this.systems = engraving.systems.map((system, number) => {
      const view = element("div", { className: "system" });
      view.dataset.picture = `${folder}/${engraving.folder}/${number}.svg`;
      nearView.observe(view);
      view.style.aspectRatio = system.width / system.height;
      return { ...system, view, bars: [] };
    });
    // At first, all but the tallest tenth of the systems fit the window.
    const shapes = this.systems.map(({ width, height }) => width / height).sort((one, other) => one - other);
    this.#area.style.setProperty("--shape", shapes[Math.floor(shapes.length / 10)]);
    const doubtful = new Set(bars.list.filter((bar) => bar.doubtful).map((bar) => bar.bar));
    for (const [index, { system, left, right }] of Object.entries(engraving.bars)) {
      const box = this.#mark(this.systems[system], doubtful.has(+index) ? "bar doubtful" : "bar", left, right);
      box.dataset.bar = index;
      this.#boxes.set(+index, box);
      this.systems[system].bars.push({ index: +index, left, right });
    }
    this.#area.append(engraving.failure, ...this.systems.map(({ view }) => view));

    const played = (index, near = actions.here()) => bars.nearest(near, (bar) => bar.bar === index);
    pickWithPointer(this.#area, {
      at: ({ x, y }) => played(Number(document.elementFromPoint(x, y)?.dataset.bar)),
      pick: actions.goTo,
      span: (first, last) => actions.loopOver(first, played(last.bar, first)),
      anchor: actions.here,
    });
  }

  zoomBy(factor) {
    this.#zoom = clamp(this.#zoom * factor, 0.5, 4);
    this.#area.style.setProperty("--zoom", this.#zoom);
    this.#reveal();
  }

  showLoop(played) {
    const looped = new Set(played.map((bar) => bar.bar));
    for (const [index, box] of this.#boxes) box.classList.toggle("looped", looped.has(index));
  }

  // Tints what new instruments play, and fades the parts that are not heard.
  showTracks(tracks, isHeard) {
    for (const mark of this.#area.querySelectorAll(".new, .strained, .veil")) mark.remove();
    const heard = new Set(tracks.filter(isHeard).flatMap((track) => track.parts));
    const silent = new Set(tracks.flatMap((track) => track.parts).filter((part) => !heard.has(part)));
    const replayed = Map.groupBy(tracks.filter((track) => track.origin), (track) => track.parts[0]);
    for (const system of this.systems) {
      for (const [part, own] of replayed) {
        const players = (bar) => own.filter((track) => track.bars.includes(bar)).map((track) => track.label).join(", ");
        this.#stretches(system, part, "new", players).forEach(([mark, label]) => mark.append(element("span", {}, label)));
        this.#stretches(system, part, "strained", (bar) => own.some((track) => track.strained.includes(bar)));
      }
      for (const part of silent) this.#mark(system, "veil", 0, 1, part);
    }
  }

  follow(bar, seconds) {
    const system = this.systems[this.engraving.bars[bar.bar]?.system];
    this.#cursor.hidden = !system;
    if (!system) return;
    const next = bar.cursor.findIndex(([time]) => time > seconds);
    const [[t0, x0], [t1, x1]] = [bar.cursor.at(next > 0 ? next - 1 : next), bar.cursor.at(next)];
    const x = t1 > t0 ? x0 + ((x1 - x0) * (seconds - t0)) / (t1 - t0) : x1;
    this.#cursor.style.transform = `translateX(${100 * x}%)`;
    if (this.#cursor.parentNode !== system.view) {
      const [top, bottom] = this.#extent(system);
      Object.assign(this.#cursor.style, { top: `${100 * top}%`, height: `${100 * (bottom - top)}%` });
      const before = this.#cursor.parentNode;
      system.view.append(this.#cursor);
      this.#reveal(before);
    }
    const left = x * system.view.offsetWidth - this.#area.scrollLeft;
    if (this.#zoom > 1 && (left < 0 || left > 0.9 * this.#area.clientWidth)) {
      this.#area.scrollLeft += left - 0.1 * this.#area.clientWidth;
    }
  }

  // Where a system is taller than the window, the staves that were being read in the one `before` stay in view.
  #reveal(before) {
    const [area, view] = [this.#area, this.#cursor.parentNode];
    if (!view) return;
    const top = view.offsetTop - area.scrollTop;
    if (top >= 0 && top + view.offsetHeight <= area.clientHeight) return;
    const spare = (system) => Math.max(system.offsetHeight - area.clientHeight, 0);
    const share = before && spare(before) ? clamp((area.scrollTop - before.offsetTop) / spare(before), 0, 1) : 0;
    area.scrollTop = view.offsetTop + share * spare(view);
  }

  // A mark over each run of bars for which `valueOf` gives the same true value.
  #stretches(system, part, className, valueOf) {
    const runs = [];
    for (const { index, left, right } of system.bars) {
      const value = valueOf(index);
      if (runs.at(-1)?.value === value) runs.at(-1).right = right;
      else runs.push({ value, left, right });
    }
    return runs.filter((run) => run.value).map((run) => [this.#mark(system, className, run.left, run.right, part), run.value]);
  }

  #mark(system, className, left, right, part) {
    const [top, bottom] = this.#extent(system, part);
    const mark = element("div", { className });
    mark.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
    return system.view.appendChild(mark);
  }

  // The top and bottom of a part's staves, or of them all, with room for ledger lines.
  #extent(system, part) {
    const lines = system.parts[part] ?? Object.values(system.parts).flat();
    const room = ((part ? 2 : 4) * STAFF_SPACE) / system.height;
    return [Math.max(Math.min(...lines) - room, 0), Math.min(Math.max(...lines) + room, 1)];
  }
}
