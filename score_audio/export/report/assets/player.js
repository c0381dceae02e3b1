// Plays every track of every version exactly together, a piece at a time, so that switching is only a change of gain.

const FADE = 0.02; // seconds, at every start, join and stop
const LEAD = 0.1; // seconds from scheduling to the first sound
const AHEAD = 4; // seconds that are scheduled in advance
const KEPT = 3; // decoded pieces

const soundOf = (track) => `${track.folder}/${track.sound}`;

class Player {
  loop = null; // {from, to}, in seconds
  #context;
  #channels = new Map(); // by sound
  #pieces = new Map(); // by number, the least recently used first
  #run = null; // while playing, the segments that are scheduled
  #resting = 0;

  constructor({ folder, seconds, pieces, takes }, onError) {
    const tracks = takes.flatMap((take) => take.tracks);
    Object.assign(this, { folder, seconds, pieces, onError, folders: new Set(tracks.map((track) => track.folder)) });
    this.#context = new AudioContext({ sampleRate: pieces.rate, latencyHint: "playback" });
    for (const sound of new Set(tracks.map(soundOf))) {
      const gain = new GainNode(this.#context, { gain: 0 });
      const meter = new AnalyserNode(this.#context, { fftSize: 1024 });
      gain.connect(this.#context.destination);
      gain.connect(meter);
      this.#channels.set(sound, { gain, meter, samples: new Float32Array(meter.fftSize) });
    }
  }

  get playing() {
    return this.#run !== null;
  }

  get position() {
    const now = this.#context.currentTime - (this.#context.outputLatency ?? 0);
    const segment = this.#run?.findLast(({ when }) => when <= now);
    return segment ? Math.min(segment.from + now - segment.when, segment.to) : this.#resting;
  }

  // Sounds that are not in the map are silent.
  setGains(gains) {
    for (const [sound, { gain }] of this.#channels) {
      gain.gain.setTargetAtTime(gains.get(sound) ?? 0, this.#context.currentTime, FADE / 4);
    }
  }

  peak(sound) {
    if (!this.playing) return 0;
    const { meter, samples } = this.#channels.get(sound);
    meter.getFloatTimeDomainData(samples);
    return Math.max(...samples);
  }

  play() {
    if (this.playing) return;
    if (this.#resting >= this.seconds) this.#resting = 0;
    if (this.loop && !(this.loop.from <= this.#resting && this.#resting < this.loop.to)) this.#resting = this.loop.from;
    const run = (this.#run = []);
    this.#feed(run).catch((error) => {
      if (this.#run === run) this.pause();
      this.onError(error);
    });
  }

  pause() {
    this.#resting = this.position;
    const now = this.#context.currentTime;
    for (const { source, envelope } of this.#run?.flatMap(({ voices }) => voices) ?? []) {
      envelope.gain.cancelScheduledValues(now).setTargetAtTime(0, now, FADE / 4);
      source.stop(now + 2 * FADE);
    }
    this.#run = null;
  }

  seek(seconds) {
    const playing = this.playing;
    this.pause();
    this.#resting = clamp(seconds, 0, this.seconds);
    if (playing && this.#resting < this.seconds) this.play();
  }

  // Schedules segments end to end for as long as `run` is the one that plays.
  async #feed(run) {
    await this.#context.resume();
    await Promise.allSettled(this.#pieces.values()); // so that a held key does not start a decoding at every step
    const { rate, seconds: length } = this.pieces;
    const onSample = (seconds) => Math.round(seconds * rate) / rate; // or the browser would interpolate
    const until = async (time) => {
      while (this.#run === run && this.#context.currentTime < time) await new Promise((wake) => setTimeout(wake, 30));
    };
    const end = onSample(Math.min(this.loop?.to ?? Infinity, this.seconds));
    let [from, when] = [onSample(this.#resting), 0];
    while (from < end && this.#run === run) {
      const number = Math.floor(from / length);
      const to = Math.min((number + 1) * length, end);
      const next = to === end && this.loop ? onSample(this.loop.from) : to;
      const buffers = await this.#piece(number);
      if (!run.length && to - from < AHEAD / 2 && next < end) await this.#piece(Math.floor(next / length)); // or a gap
      if (this.#run !== run) return;
      when = onSample(Math.max(when, this.#context.currentTime + LEAD));
      const voices = [...buffers].map(([sound, buffer]) => this.#voice(sound, buffer, when, from % length, to - from));
      if (this.#context.currentTime > when - 2 * FADE) {
        // The page was held up, and a voice that starts late stays out of step with the others.
        for (const { source } of voices) source.stop();
        continue;
      }
      while (run[2]?.when < this.#context.currentTime) run.shift();
      run.push({ when, from, to, voices });
      [from, when] = [next, when + to - from];
      await until(when - AHEAD);
    }
    await until(when + FADE);
    if (this.#run === run) this.seek(this.seconds);
  }

  // Neighbouring segments overlap by a linear fade, and so add up to the sound itself.
  #voice(sound, buffer, when, offset, duration) {
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    const envelope = new GainNode(this.#context, { gain: 0 });
    const start = when - FADE;
    envelope.gain.setValueAtTime(0, start).linearRampToValueAtTime(1, start + Math.min(FADE, duration));
    envelope.gain.setValueAtTime(1, start + duration).linearRampToValueAtTime(0, when + duration);
    source.connect(envelope).connect(this.#channels.get(sound).gain);
    source.onended = () => envelope.disconnect();
    source.start(start, this.pieces.margin + offset - FADE, duration + FADE);
    return { source, envelope };
  }

  #piece(number) {
    const piece = this.#pieces.get(number) ?? this.#decode(number);
    this.#pieces.delete(number);
    this.#pieces.set(number, piece);
    if (this.#pieces.size > KEPT) this.#pieces.delete(this.#pieces.keys().next().value);
    return piece;
  }

  async #decode(number) {
    const decodeFolder = async (folder) => {
      const sounds = Object.entries(await loadSounds(`${this.folder}/${folder}/${number}.js`));
      const used = sounds.filter(([sound]) => this.#channels.has(soundOf({ folder, sound })));
      return Promise.all(used.map(async ([sound, text]) => {
        const bytes = await (await fetch(`data:;base64,${text}`)).arrayBuffer();
        return [soundOf({ folder, sound }), await this.#context.decodeAudioData(bytes)];
      }));
    };
    return new Map((await Promise.all([...this.folders].map(decodeFolder))).flat());
  }
}

function loadSounds(src) {
  const script = element("script", { src });
  return new Promise((resolve, reject) => {
    script.onload = () => resolve(script.sounds);
    script.onerror = () => reject(new Error(`${src} is missing. Keep this page beside that folder, or export it again.`));
    document.head.append(script);
  }).finally(() => script.remove());
}
