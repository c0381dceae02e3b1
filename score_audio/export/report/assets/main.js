// Joins the player to the views, the buttons and the keys.

const data = JSON.parse(byId("data").textContent);
const bars = new Bars(data.bars);
const say = (text) => (byId("message").textContent = text);
const player = new Player(data, (error) => say(error.message));

let [take, takeBefore] = [data.takes.at(-1), data.takes[0]];
let loop = { first: bars.list[0], last: bars.after(bars.list[0], 3), on: false, chosen: false };
let shown = null; // the position that the views show

const actions = {
  here: () => bars.at(player.position),
  goTo: (bar) => bar && actions.seek(bar.onset),
  seek(seconds) {
    if (player.loop && (seconds < player.loop.from || seconds >= player.loop.to)) setLoop({ on: false });
    player.seek(seconds);
  },
  loopOver(one, other) {
    const [first, last] = one.place <= other.place ? [one, other] : [other, one];
    if (!(loop.on && first === loop.first && last === loop.last)) setLoop({ first, last, on: true, chosen: true });
  },
};

const score = new ScoreView(data, bars, actions);
const timeline = new Timeline(data, bars, actions);
const mixer = new Mixer(player, () => score.showTracks(take.tracks, (track) => mixer.isHeard(track)));

function setLoop(changes) {
  const { first, last, on, chosen } = (loop = { ...loop, ...changes });
  player.loop = on && last.offset > first.onset ? { from: first.onset, to: last.offset } : null;
  player.seek(player.position); // what is already scheduled follows the old loop
  byId("loop").ariaPressed = on;
  byId("loop-first").value = chosen ? first.name : "";
  byId("loop-last").value = chosen ? last.name : "";
  for (const view of [score, timeline]) view.showLoop(on ? bars.list.slice(first.place, last.place + 1) : []);
}

function toggleLoop() {
  if (loop.chosen) setLoop({ on: !loop.on });
  else actions.loopOver(actions.here(), bars.after(actions.here(), 3));
}

const startLoop = (bar) => actions.loopOver(bar, loop.chosen && loop.last.place >= bar.place ? loop.last : bars.list.at(-1));
const endLoop = (bar) => actions.loopOver(loop.first.place <= bar.place ? loop.first : bars.list[0], bar);

function hear(wanted) {
  if (!wanted) return;
  if (wanted !== take) [take, takeBefore] = [wanted, take];
  data.takes.forEach((one, place) => (byId("takes").children[place].ariaPressed = one === take));
  mixer.show(take.tracks);
  timeline.showTracks(take.tracks);
  showNotes(data.findings, take, bars, actions);
}

function togglePlay() {
  say("");
  player.playing ? player.pause() : player.play();
}

// Enter takes a typed bar, and either Enter or Escape gives the keys back to the page.
function acceptBars(input, near, use) {
  input.onfocus = () => input.select();
  input.onkeydown = ({ key }) => {
    if (key === "Enter" || key === "Escape") input.blur();
  };
  input.onchange = () => {
    const bar = bars.named(input.value, near());
    say(bar ? "" : `Bar ${input.value} was not played.`);
    if (bar) use(bar);
  };
  input.onblur = () => (shown = null);
}

function draw() {
  const [seconds, bar] = [player.position, actions.here()];
  byId("play").classList.toggle("playing", player.playing);
  byId("play").ariaLabel = player.playing ? "Pause" : "Play";
  mixer.showLevels();
  if (seconds !== shown) {
    shown = seconds;
    score.follow(bar, seconds);
    timeline.follow(seconds);
    setText(byId("clock"), `${clock(seconds)} / ${clock(data.seconds)}`);
    setText(byId("tempo"), bar.tempo ? `♩ = ${Math.round(bar.tempo)}` : "");
    if (document.activeElement !== byId("bar")) byId("bar").value = bar.name;
  }
  requestAnimationFrame(draw);
}

const step = (count) => actions.goTo(bars.after(actions.here(), count));
const KEYS = {
  " ": togglePlay,
  arrowleft: ({ shiftKey }) => step(shiftKey ? -8 : -1),
  arrowright: ({ shiftKey }) => step(shiftKey ? 8 : 1),
  home: () => actions.seek(player.loop?.from ?? 0),
  g: () => byId("bar").focus(),
  d: () => actions.goTo(bars.next(actions.here(), (bar) => bar.doubtful)),
  w: () => actions.goTo(bars.next(actions.here(), (bar) => take.tracks.some((track) => track.strained.includes(bar.bar)))),
  a: () => hear(takeBefore),
  ...Object.fromEntries([..."0123456789"].map((digit) => [digit, () => hear(data.takes[digit])])),
  i: () => startLoop(actions.here()),
  o: () => endLoop(actions.here()),
  l: toggleLoop,
  arrowup: () => mixer.choose(-1),
  arrowdown: () => mixer.choose(1),
  s: () => mixer.solo(),
  m: () => mixer.mute(),
  ",": () => mixer.turnBy(-1),
  ".": () => mixer.turnBy(1),
  r: () => mixer.reset(),
  "-": () => score.zoomBy(1 / 1.25),
  "+": () => score.zoomBy(1.25),
  "=": () => score.zoomBy(1.25),
  "?": () => byId("keys").togglePopover(),
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const native =
    target.type === "text" || (target.type === "range" && /^(Arrow|Home)/.test(key)) || (target.matches("button") && key === " ");
  if (native || event.ctrlKey || event.metaKey || event.altKey || !KEYS[key.toLowerCase()]) return;
  event.preventDefault();
  KEYS[key.toLowerCase()](event);
});

// A control that was worked with the mouse must not keep the keys: Space should play, and not press it again.
addEventListener("click", ({ detail }) => detail && document.activeElement.type !== "text" && document.activeElement.blur());

byId("takes").append(...data.takes.map((one, place) =>
  element("button", { title: one.label, onclick: () => hear(one) }, element("kbd", { hidden: place > 9 }, place), one.label),
));
byId("takes").hidden = data.takes.length < 2;
byId("play").onclick = togglePlay;
byId("loop").onclick = toggleLoop;
byId("smaller").onclick = KEYS["-"];
byId("larger").onclick = KEYS["+"];
acceptBars(byId("bar"), actions.here, actions.goTo);
acceptBars(byId("loop-first"), actions.here, startLoop);
acceptBars(byId("loop-last"), () => (loop.chosen ? loop.first : actions.here()), endLoop);
hear(take);
draw();
