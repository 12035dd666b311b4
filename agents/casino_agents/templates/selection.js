"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

/** The cards that the person has chosen. The server's list of legal moves says what fits them. */
class Selection {
  /** `moves` is null on a table that has too many to list. */
  constructor(moves) {
    this.moves = moves;
    this.card = null;
    this.table = new Set();
  }

  static cardsOf(button) {
    return button.dataset.cards.split(" ");
  }

  toggle(button) {
    const cards = Selection.cardsOf(button);
    if (button.closest(".near")) this.card = this.card === cards[0] ? null : cards[0];
    else for (const card of cards) this.table.delete(card) || this.table.add(card);
  }

  /** The legal moves that choosing more cards could lead to. */
  reachable(card = this.card) {
    const uses = (move) => [...this.table].every((chosen) => move.table.includes(chosen));
    return (this.moves ?? []).filter((move) => (!card || move.card === card) && uses(move));
  }

  /** The legal moves with just the cards chosen. */
  complete() {
    return this.card ? this.reachable().filter((move) => move.table.length === this.table.size) : [];
  }

  /** A move in the notation. */
  written(verb) {
    return [this.card, verb, ...this.table].join(" ");
  }

  /** Mark what is chosen, what can join it, and which verbs would make a legal move. */
  draw() {
    const isBegun = this.moves !== null && (this.card !== null || this.table.size > 0);
    const joining = new Set(this.reachable().flatMap((move) => move.table));
    const playing = new Set(this.reachable(null).map((move) => move.card));
    for (const button of all("#table button")) {
      const [card] = Selection.cardsOf(button);
      const isChosen = card === this.card || this.table.has(card);
      const isInHand = button.closest(".near") !== null;
      const isJudged = isBegun && !isChosen && (!isInHand || (!this.card && this.table.size > 0));
      const fits = (isInHand ? playing : joining).has(card);
      button.setAttribute("aria-pressed", isChosen);
      button.classList.toggle("fits", isJudged && fits);
      button.classList.toggle("misfit", isJudged && !fits);
      button.title = !isJudged ? "" : fits ? "Can join your choice" : "Cannot join your choice";
    }
    const complete = this.complete();
    for (const button of all("#verbs button")) {
      button.classList.toggle("main", complete.some((move) => move.verb === button.id));
    }
    const values = complete.filter((move) => move.verb === "builds").map((move) => move.value);
    byId("builds").textContent = values.length === 1 ? `Build ${values[0]}` : "Build";
  }
}
