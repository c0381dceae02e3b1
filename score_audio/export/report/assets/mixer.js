// Solo, mute and a fader for each track. Their settings carry over from one version to the next.

const FADER = { min: -30, max: 12, step: 1 }; // dB; the lowest is silence

class Mixer {
  #soloed = new Set(); // of lines
  #muted = new Set();
  #decibels = new Map(); // by the sound's name
  #rows = [];
  #chosen = -1;

  constructor(player, onChange) {
    Object.assign(this, { player, onChange });
  }

  show(tracks) {
    this.tracks = tracks;
    this.#rows = tracks.map((track, place) => this.#row(track, place));
    byId("mixer").replaceChildren(...this.#rows.map(({ view }) => view));
    this.#chosen = Math.min(this.#chosen, tracks.length - 1);
    this.#apply();
  }

  isHeard(track) {
    const soloing = this.tracks.some(({ line }) => this.#soloed.has(line));
    return soloing ? this.#soloed.has(track.line) : !this.#muted.has(track.line);
  }

  choose(step) {
    this.#chosen = clamp(this.#chosen + step, 0, this.tracks.length - 1);
    this.#markChosen();
    this.#rows[this.#chosen].view.scrollIntoView({ block: "nearest" });
  }

  solo(track = this.#chosenTrack()) {
    if (!this.#soloed.delete(track.line)) this.#soloed.add(track.line);
    this.#apply();
  }

  mute(track = this.#chosenTrack()) {
    if (!this.#muted.delete(track.line)) this.#muted.add(track.line);
    this.#apply();
  }

  turnBy(decibels) {
    const track = this.#chosenTrack();
    this.#setFader(track, clamp(this.#fader(track) + decibels, FADER.min, FADER.max));
  }

  reset() {
    for (const settings of [this.#soloed, this.#muted, this.#decibels]) settings.clear();
    this.#apply();
  }

  showLevels() {
    for (const { track, level } of this.#rows) {
      const decibels = 20 * Math.log10(Math.max(this.player.peak(soundOf(track)), 1e-9));
      level.style.transform = `scaleY(${clamp(1 + decibels / 60, 0, 1)})`;
    }
  }

  #chosenTrack() {
    this.choose(0);
    return this.tracks[this.#chosen];
  }

  #fader(track) {
    return this.#decibels.get(track.sound) ?? 0;
  }

  #setFader(track, decibels) {
    this.#decibels.set(track.sound, decibels);
    this.#showSettings();
  }

  #apply() {
    this.#showSettings();
    this.onChange();
  }

  #showSettings() {
    const gains = new Map();
    for (const { track, view, solo, mute, fader, value } of this.#rows) {
      const decibels = this.#fader(track);
      if (this.isHeard(track) && decibels > FADER.min) gains.set(soundOf(track), 10 ** (decibels / 20));
      view.classList.toggle("silent", !gains.has(soundOf(track)));
      solo.ariaPressed = this.#soloed.has(track.line);
      mute.ariaPressed = this.#muted.has(track.line);
      fader.value = decibels;
      value.textContent = decibels > FADER.min ? `${decibels > 0 ? "+" : ""}${decibels || ""}` : "off";
    }
    this.player.setGains(gains);
    this.#markChosen();
  }

  #markChosen() {
    this.#rows.forEach(({ view }, place) => view.classList.toggle("chosen", place === this.#chosen));
  }

  #row(track, place) {
    const { label, origin } = track;
    const remark = track.buried ? "too buried to trust" : origin;
    const level = element("div");
    const solo = element("button", { ariaLabel: `Solo ${label}`, title: "Solo (S)", onclick: () => this.solo(track) }, "S");
    const mute = element("button", { ariaLabel: `Mute ${label}`, title: "Mute (M)", onclick: () => this.mute(track) }, "M");
    mute.className = "mute";
    const fader = element("input", {
      type: "range",
      ...FADER,
      ariaLabel: `Level of ${label}`,
      title: "Level in dB. Double-click for 0",
      oninput: () => this.#setFader(track, fader.valueAsNumber),
      ondblclick: () => this.#setFader(track, 0),
    });
    const value = element("output");
    const name = element("span", { className: "name", title: `${label} ${remark}` }, label, element("small", {}, remark));
    const view = element("div", { className: `track ${track.family} ${origin && "new"}` });
    view.append(element("div", { className: "meter" }, level), name, solo, mute, fader, value);
    view.addEventListener("focusin", () => this.choose(place - this.#chosen));
    return { track, view, level, solo, mute, fader, value };
  }
}
