
// The server holds the match. This shows its last answer, and asks for one change at a time.

const LOOK_EVERY_MS = 1500;
const SLOW_ANSWER_MS = 700;
const form = document.forms[0];

let state = null;
let selection = new Selection([]);
let isBusy = false;
let isCutOff = false;
let failedAt = null; // the stamp at which an agent failed, so that it is not asked for ever
let endingShown = null;
let nextTurn = null;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const pace = () => Number(byId("pace").value);
const isDialogOpen = () => document.querySelector("dialog[open]") !== null;

// Talking to the server

/** The server's answer with its status, or null if our server is not there. */
async function ask(path, fields) {
  const headers = { "Content-Type": "application/json" };
  try {
    const response = await fetch(path, fields && { method: "POST", headers, body: JSON.stringify(fields) });
    const answer = { ...(await response.json()), status: response.status };
    const isShutOut = response.status === 403; // a server with another secret has taken the port
    if (isCutOff || isShutOut) byId("trouble").textContent = isShutOut ? answer.error : "";
    isCutOff = isShutOut;
    return isShutOut ? null : answer;
  } catch {
    const how = state?.resume ? `To go on, run <code>${state.resume}</code>` : "Start it again.";
    if (!isCutOff) byId("trouble").innerHTML = `The server does not answer. ${how}`;
    isCutOff = true;
    return null;
  }
}

function setBusy(value) {
  isBusy = value;
  document.body.setAttribute("aria-busy", value);
}

async function act(deed, fields = {}, waiting = "One moment…") {
  if (isBusy) return;
  setBusy(true);
  const slow = setTimeout(() => say(waiting), SLOW_ANSWER_MS);
  const answer = await ask(deed, { stamp: state.stamp, ...fields });
  clearTimeout(slow);
  if (answer?.coming && pace()) {
    byId("table").innerHTML = answer.coming.table;
    say(answer.coming.last);
    await pause(pace());
  }
  if (answer?.state && answer.state.stamp !== state.stamp) show(answer.state);
  if (answer?.choices) offer(answer.choices);
  if (answer?.error && !(deed === "advance" && answer.status === 409)) refuse(answer.error);
  if (answer?.error && deed === "advance" && answer.status !== 409) failedAt = state.stamp;
  setBusy(false);
  letOthersMove();
}

/** Catch up with what another tab has done, or with a restarted server. */
async function look() {
  if (!isBusy && !document.hidden) {
    const asked = state;
    const answer = await ask("state");
    const isNews = answer?.state && answer.state.stamp !== state?.stamp;
    if (isNews && !isBusy && state === asked) show(answer.state);
    letOthersMove();
  }
}

function letOthersMove() {
  if (nextTurn !== null) return;
  nextTurn = setTimeout(() => {
    nextTurn = null;
    const isHeld = isDialogOpen() || document.hidden || isCutOff || failedAt === state?.stamp;
    if (state?.turn === "theirs" && !isHeld) act("advance", {}, `${state.mover} is thinking…`);
  }, pace() / 2);
}

// Showing

function say(html) {
  byId("status").className = "";
  byId("status").innerHTML = html;
}

function refuse(text) {
  const place = byId(state.table && !isDialogOpen() ? "status" : "trouble");
  byId("choices").innerHTML = "";
  place.textContent = text;
  place.className = "refusal";
}

function prompt() {
  const words = { yours: "Your turn.", theirs: "", over: "The match is over." }[state.turn];
  say([state.last, words].filter(Boolean).join(". "));
}

function offer(choices) {
  prompt();
  byId("choices").innerHTML = choices;
  byId("choices").querySelector("button").focus();
}

function focusOnHand() {
  if (!isDialogOpen()) document.querySelector(".near button")?.focus({ preventScroll: true });
}

function show(next) {
  state = next;
  document.body.dataset.stamp = state.stamp;
  document.body.dataset.turn = state.turn ?? "";
  byId("lobby").hidden = Boolean(state.table);
  byId("match").hidden = !state.table;
  byId("trouble").innerHTML = state.unsaved ?? "";
  document.querySelector("h1").innerHTML = state.game ?? "Casino";
  if (state.table) showMatch();
  else byId("saved").innerHTML = state.saved;
  showEnding();
}

function showMatch() {
  const isYours = state.turn === "yours";
  byId("table").innerHTML = state.table;
  byId("log").innerHTML = state.log;
  byId("rulebook").innerHTML = state.rules;
  byId("choices").innerHTML = "";
  for (const button of all("#verbs button, #hint")) button.disabled = !isYours;
  byId("undo").disabled = !state.canUndo;
  byId("builds").hidden = !state.canBuild;
  byId("leave").hidden = !state.canLeave;
  for (const button of all("#show-ending, #review, #again, #close-ending")) {
    button.hidden = state.turn !== "over";
  }
  for (const button of all("#next-round, #hint, #undo")) button.hidden = state.turn === "over";
  selection = new Selection(state.moves);
  selection.draw();
  prompt();
  if (!document.activeElement.matches("select")) focusOnHand();
}

function showEnding() {
  const moves = state.roundEnd?.moves ?? null;
  if (moves === null) byId("ending").close();
  else if (moves !== endingShown) {
    byId("sheet").innerHTML = state.roundEnd.sheet;
    openEnding();
  }
  endingShown = moves;
}

function openEnding() {
  byId("ending").showModal();
  byId(state.turn === "over" ? "review" : "next-round").focus();
}

// The lobby

function showSeats() {
  const game = form.rules.selectedOptions[0].dataset;
  const players = Number(form.players.value);
  byId("about").textContent = game.about;
  all(".opponent").forEach((label, index) => {
    const isPartner = players === 4 && game.teams === "1" && index === 1;
    label.hidden = index + 1 >= players;
    const role = players > 2 ? `Seat ${index + 1}` : "Opponent";
    label.querySelector("span").textContent = isPartner ? "Your partner" : role;
  });
  const standIns = JSON.parse(game.standIns)[players];
  for (const option of all(".opponent option")) {
    const standIn = standIns[option.value];
    option.textContent = standIn ? `${standIn} (for ${option.value})` : option.value + option.dataset.remark;
  }
}

form.addEventListener("change", (event) => {
  if (event.target === form.rules) form.players.value = form.rules.selectedOptions[0].dataset.players;
  showSeats();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const opponents = all(".opponent:not([hidden]) select").map((select) => select.value);
  act("start", { rules: form.rules.value, players: Number(form.players.value), opponents });
});

// Clicks and keys

function move(verb) {
  if (selection.card) act("move", { move: selection.written(verb) });
  else if (!isBusy) refuse("First choose a card from your hand.");
}

const deeds = {
  takes: () => move("takes"),
  builds: () => move("builds"),
  trails: () => move("trails"),
  hint: () => act("hint", {}, "The adviser is thinking…"),
  undo: () => act("undo"),
  leave: () => act("leave"),
  again: () => act("again"),
  review() {
    byId("review").textContent = "Reviewing…";
    location.assign("review");
  },
  "show-rules": () => byId("rules").showModal(),
  "close-rules": () => byId("rules").close(),
  "show-ending": openEnding,
  "close-ending": () => byId("ending").close(),
  "next-round": () => byId("ending").close(),
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.cards) {
    selection.toggle(button);
    selection.draw();
    if (byId("status").className) prompt();
  } else if (button && event.detail < 2) { // a double click counts once
    if (button.dataset.move) act("move", { move: button.dataset.move });
    else if (button.dataset.file) act("resume", { file: button.dataset.file });
    else deeds[button.id]?.();
  }
});

/** Left and right go along a row of cards, and up and down between the table and the hand. */
function goByArrow(key, from) {
  const cards = all("#table button");
  if (key === "ArrowUp") document.querySelector(".middle button")?.focus();
  else if (key === "ArrowDown") focusOnHand();
  else cards.at((cards.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)) % cards.length).focus();
}

document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  const isForBrowser = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select");
  if (isForBrowser || isDialogOpen() || !state?.table) return;
  if (event.key.startsWith("Arrow") && event.target.dataset.cards) {
    event.preventDefault();
    goByArrow(event.key, event.target);
  } else if (event.key === "Escape") {
    showMatch();
  } else if (!event.repeat) {
    const keyed = (button) => button.getAttribute("aria-keyshortcuts") === event.key.toUpperCase();
    all("[aria-keyshortcuts]:not([hidden])").find(keyed)?.click();
  }
});

for (const dialog of all("dialog")) {
  dialog.addEventListener("close", () => {
    focusOnHand();
    letOthersMove();
  });
}

byId("pace").value = localStorage.pace ?? byId("pace").options[1].value;
byId("pace").addEventListener("change", () => (localStorage.pace = byId("pace").value));
addEventListener("pageshow", () => (byId("review").textContent = "Review the match"));
document.addEventListener("visibilitychange", look);

async function keepLooking() {
  await look();
  setTimeout(keepLooking, LOOK_EVERY_MS);
}

showSeats();
keepLooking();
