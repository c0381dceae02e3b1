// Small helpers. Text enters the page only as text nodes, so a name in a score can never be markup.

const byId = (id) => document.getElementById(id);
const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

// A click picks one thing, and a drag or a click with Shift picks two. `at` gives the thing under a pointer.
function pickWithPointer(area, { at, pick, span, anchor }) {
  area.addEventListener("pointerdown", (down) => {
    const first = at(down);
    if (down.button || first === undefined) return;
    const gesture = new AbortController();
    let dragged = false;
    addEventListener("pointermove", (move) => {
      dragged ||= Math.hypot(move.x - down.x, move.y - down.y) > 8;
      const last = at(move);
      if (dragged && last !== undefined) span(first, last);
    }, gesture);
    addEventListener("pointercancel", () => gesture.abort(), gesture);
    addEventListener("pointerup", () => {
      gesture.abort();
      if (!dragged) down.shiftKey ? span(anchor(), first) : pick(first);
    }, gesture);
  });
}

// Setting it again would lay the page out again.
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
