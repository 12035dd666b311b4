"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const pictures = all("#pictures > div");
const notes = all("#notes > section");
const details = all("#details > section");
const bars = all("#timeline i");
const moves = all("#moves a");
const timeline = byId("timeline");
// Where one seat looks on, these would give away cards that it has not seen yet.
const spoilers = all("[data-from]");

const last = pictures.length - 1;
const indexesOf = (selector) => all(selector).map((bar) => bars.indexOf(bar));
const rounds = [...indexesOf("#timeline i:first-of-type"), last];
const mistakes = indexesOf("#timeline i.mistake");
const PAUSE_MS = 1200;

let now = pictures.findIndex((picture) => !picture.hidden);
let timer = null;

function mark(index, isShown) {
  pictures[index].hidden = notes[index].hidden = details[index].hidden = !isShown;
  bars[index].classList.toggle("now", isShown);
  moves[index]?.classList.toggle("now", isShown);
}

function show(index) {
  mark(now, false);
  now = Math.max(0, Math.min(last, index));
  mark(now, true);
  timeline.setAttribute("aria-valuenow", now + 1);
  for (const spoiler of spoilers) spoiler.hidden = now + 1 < Number(spoiler.dataset.from);
  const list = byId("moves");
  list.scrollTop = (moves[now]?.offsetTop ?? list.scrollHeight) - list.clientHeight / 2;
  try {
    history.replaceState(null, "", `#${now + 1}`);
  } catch {
    // Browsers refuse this in a sandboxed frame, or when it comes too often.
  }
}

function setPlaying(isPlaying) {
  clearInterval(timer);
  timer = isPlaying ? setInterval(advance, PAUSE_MS) : null;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}

function advance() {
  show(now + 1);
  if (now === last) setPlaying(false);
}

function go(index) {
  setPlaying(false);
  show(index);
}

/** Bring the turn into sight, and the focus with it. */
function reveal() {
  scrollTo(0, 0);
  if (!document.activeElement.closest("nav")) byId("notes").focus({ preventScroll: true });
}

function jump(index) {
  go(index);
  reveal();
}

const after = (stops) => stops.find((stop) => stop > now);
const before = (stops) => stops.findLast((stop) => stop < now);

const deeds = {
  start: () => go(0),
  back: () => go(now - 1),
  next: () => go(now + 1),
  end: () => go(last),
  round: () => go(after(rounds) ?? now),
  roundBack: () => go(before(rounds) ?? now),
  mistake: () => jump(after(mistakes) ?? mistakes[0] ?? now),
  mistakeBack: () => jump(before(mistakes) ?? mistakes.at(-1) ?? now),
  play() {
    if (timer === null && now === last) show(0);
    setPlaying(timer === null);
  },
};

// Each key's deed, and its deed with Shift.
const keys = new Map([
  ["arrowleft", ["back", "roundBack"]],
  ["arrowright", ["next", "round"]],
  ["home", ["start"]],
  ["end", ["end"]],
  ["m", ["mistake", "mistakeBack"]],
  [" ", ["play"]],
]);

document.addEventListener("keydown", (event) => {
  const deed = keys.get(event.key.toLowerCase())?.[Number(event.shiftKey)];
  if (!deed || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target.matches("button")) return;
  const isTooWide = event.target.matches(".scroll") && event.target.scrollWidth > event.target.clientWidth;
  if (isTooWide && event.key.startsWith("Arrow")) return; // these scroll it
  event.preventDefault();
  deeds[deed]();
});

for (const button of all("nav button")) {
  button.addEventListener("click", (event) => {
    deeds[button.id]();
    if (event.detail) button.blur(); // after a mouse's click, Space plays rather than clicks again
  });
}

function scrub(event) {
  const box = timeline.getBoundingClientRect();
  go(Math.floor(((event.clientX - box.left) / box.width) * bars.length));
}

timeline.addEventListener("pointerdown", (event) => {
  timeline.setPointerCapture(event.pointerId);
  scrub(event);
});
timeline.addEventListener("pointermove", (event) => {
  if (timeline.hasPointerCapture(event.pointerId)) scrub(event);
});

function followAddress() {
  const number = Number(location.hash.slice(1));
  go(Number.isInteger(number) && number > 0 ? number - 1 : now);
}

for (const link of all("#mistakes a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    jump(Number(link.hash.slice(1)) - 1);
  });
}
addEventListener("hashchange", followAddress);
followAddress();
