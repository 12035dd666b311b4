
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

/** The next thing to do on one's own turn: a card, then table cards, then the verb. */
function guidance() {
  if (!selection.card) return "Your turn: choose a card from your hand.";
  const verbs = all("#verbs .main").map((button) => button.textContent);
  const canGoOn = selection.reachable().some((move) => move.table.length > selection.table.size);
  if (selection.moves === null) return "Choose any table cards, then press a button below.";
  if (selection.table.size && verbs.length) return `Now press ${verbs.join(" or ")}.`;
  if (canGoOn && verbs.length) return "Now choose table cards, or press Trail to lay it down.";
  if (canGoOn) return `Now choose ${selection.table.size ? "more " : ""}table cards.`;
  if (verbs.length) return "This card can take nothing. Press Trail to lay it down.";
  return "That makes no move. Choose other cards.";
}

function prompt() {
  const words = { yours: guidance(), theirs: "", over: "The match is over." }[state.turn];
  say([selection.card ? "" : state.last, words].filter(Boolean).join(". "));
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
  byId("choices").innerHTML = "";
  for (const button of all("#verbs button, #hint")) button.disabled = !isYours;
  byId("undo").disabled = !state.canUndo;
  byId("builds").hidden = !state.canBuild;
  byId("show-ending").hidden = !state.hasSheet;
  for (const button of all("#review, #again")) button.hidden = state.turn !== "over";
  for (const button of all("#hint, #undo")) button.hidden = state.turn === "over";
  selection = new Selection(state.moves);
  selection.draw();
  prompt();
  if (!document.activeElement.matches("select")) focusOnHand();
}

function showEnding() {
  const moves = state.roundEnd?.moves ?? null;
  if (moves === null) byId("ending").close();
  else if (moves !== endingShown) openEnding(state.roundEnd.sheet, true);
  endingShown = moves;
}

function openEnding(sheet, isNews) {
  const leadsOn = isNews && state.turn !== "over";
  byId("sheet").innerHTML = sheet;
  byId("next-round").hidden = !leadsOn;
  byId("close-ending").hidden = leadsOn;
  byId("ending").showModal();
  byId("ending").querySelector("button:not([hidden])").focus();
}

async function openLastSheet() {
  const answer = await ask("sheet");
  if (answer?.sheet) openEnding(answer.sheet, false);
}

/** The rules of the game that the query names, or else those of the match. */
async function openRules(query = {}) {
  const answer = await ask(`rules?${new URLSearchParams(query)}`);
  if (!answer?.lesson) return;
  byId("rulebook").innerHTML = answer.lesson;
  byId("rules").showModal();
}

function openReview(file, button) {
  button.classList.add("waiting");
  location.assign(`review?${new URLSearchParams({ match: file })}`);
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
  if (isBusy) return;
  if (!selection.card) refuse("First choose a card from your hand.");
  else if (verb === "trails" && selection.table.size) {
    refuse("A trail takes no cards. To trail, first let go of the table cards that you chose.");
  } else act("move", { move: selection.written(verb) });
}

const deeds = {
  takes: () => move("takes"),
  builds: () => move("builds"),
  trails: () => move("trails"),
  hint: () => act("hint", {}, "The adviser is thinking…"),
  undo: () => act("undo"),
  leave: () => act("leave"),
  again: () => act("again"),
  review: () => openReview(state.file, byId("review")),
  "lobby-rules": () => openRules({ game: form.rules.value, players: form.players.value }),
  "show-rules": () => openRules(),
  "close-rules": () => byId("rules").close(),
  "show-ending": openLastSheet,
  "close-ending": () => byId("ending").close(),
  "next-round": () => byId("ending").close(),
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.cards) {
    selection.toggle(button);
    selection.draw();
    prompt();
  } else if (button && event.detail < 2) { // a double click counts once
    if (button.dataset.move) act("move", { move: button.dataset.move });
    else if (button.dataset.file) act("resume", { file: button.dataset.file });
    else if (button.dataset.review) openReview(button.dataset.review, button);
    else deeds[button.id]?.();
  }
});

/** Left and right go along a row of cards, and up and down between the table and the hand. */
function goByArrow(key, from) {
  const cards = all("#table button");
  if (!cards.includes(from) && key !== "ArrowUp") focusOnHand();
  else if (key === "ArrowUp") document.querySelector(".middle button")?.focus();
  else if (key === "ArrowDown") focusOnHand();
  else cards.at((cards.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)) % cards.length).focus();
}

document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || isDialogOpen() || !state?.table) return;
  // A list of options keeps the two arrows that choose among them.
  if (event.target.matches("select") && ["ArrowUp", "ArrowDown"].includes(event.key)) return;
  if (event.key.startsWith("Arrow") && state.turn === "yours") {
    event.preventDefault();
    goByArrow(event.key, event.target);
  } else if (event.key === "Escape") {
    showMatch();
  } else if (!event.repeat) {
    const keyed = (button) => button.getAttribute("aria-keyshortcuts") === event.key.toUpperCase();
    const button = all("[aria-keyshortcuts]:not([hidden])").find(keyed);
    if (button) event.preventDefault();
    button?.click();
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
addEventListener("pageshow", () => all(".waiting").forEach((each) => each.classList.remove("waiting")));
document.addEventListener("visibilitychange", look);

async function keepLooking() {
  await look();
  setTimeout(keepLooking, LOOK_EVERY_MS);
}

showSeats();
keepLooking();
