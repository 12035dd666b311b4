"""``casino play --web`` in a real browser."""

import contextlib
import signal
import subprocess
import sys
import threading

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from werkzeug.serving import make_server

from casino_agents import load
from casino_agents.ui.advice import Adviser
from casino_agents.ui.play.match import Match
from casino_agents.ui.play.open_match import opened_match
from casino_agents.ui.web.room import Room
from casino_env import Game, Record, Rules, read_records
from casino_env.records import Assistance
from tests.agents.ui.browser.driving import (
    DESK,
    PHONE,
    check_fits_a_phone,
    find,
    in_both,
    is_on_screen,
    log_of,
    set_screen,
    tap,
)
from tests.agents.ui.watching import ADDRESS, watched_app

pytestmark = pytest.mark.slow

SETTLED = """
    const ready = document.querySelector("#ending[open]") ? "ending" : document.body.dataset.turn;
    const isIdle = document.body.ariaBusy !== "true" && document.body.dataset.stamp;
    return isIdle && document.body.dataset.stamp !== arguments[0] && ready !== "theirs" && [ready];
"""


class Table:
    """A page at a server, and a person's ways of using it."""

    def __init__(self, browser, address):
        self.browser, self.address = browser, address
        browser.get(address)
        browser.execute_script("localStorage.pace = 0")
        browser.refresh()
        self.settled()

    @property
    def stamp(self):
        return self.browser.execute_script("return document.body.dataset.stamp")

    def until(self, holds):
        return WebDriverWait(self.browser, 120, 0.01).until(lambda _: holds())

    def settled(self, since=None):
        """Wait until the page wants something of the person, and say what."""
        return self.until(lambda: self.browser.execute_script(SETTLED, since))[0]

    def text(self, selector):
        return find(self.browser, selector).text

    def click(self, selector):
        find(self.browser, selector).click()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def places(self, move):
        """The buttons for a move's cards, and the one in focus, as places among all cards."""
        cards, focus = self.browser.execute_script("""
            const buttons = [...document.querySelectorAll("#table button")];
            return [buttons.map((b) => b.dataset.cards), buttons.indexOf(document.activeElement)];
        """)
        used = {str(card) for card in (move.card, *move.table_cards)}
        return {place: each for place, each in enumerate(cards) if each[:2] in used}, focus

    def make(self, move, by_keys=False):
        (places, focus), stamp = self.places(move), self.stamp
        if by_keys:
            keys = []
            for place in places:
                keys += (
                    [Keys.RIGHT] * (place - focus) + [Keys.LEFT] * (focus - place) + [Keys.SPACE]
                )
                focus = place
            self.press(*keys, {"takes": "c", "builds": "b", "trails": "t"}[move.verb])
        else:
            for cards in places.values():
                self.click(f"[data-cards='{cards}']")
            self.click(f"#{move.verb}")
        self.until(lambda: self.stamp != stamp or self.text("#choices"))
        if self.stamp == stamp:  # the cards would build more than one value
            offered = self.browser.find_elements(By.CSS_SELECTOR, "#choices button")
            place = [each.get_attribute("data-move") for each in offered].index(str(move))
            self.press(*[Keys.TAB] * place, Keys.ENTER) if by_keys else offered[place].click()
        return self.settled(stamp)


@pytest.fixture
def serve(browser, tmp_path, monkeypatch):
    """Serve a match, or else the lobby. No answer may hold a hidden card."""
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:

        def begin(match=None):
            room = Room(Adviser("counter"), ADDRESS)
            stack.callback(room.close)
            if match:
                room.begin(opened_match(lambda: match, room.adviser))
            app, leaks = watched_app(room)
            server = make_server("127.0.0.1", 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            begin.leaks = leaks
            return Table(browser, ADDRESS._replace(port=server.port).url), room

        yield begin
    assert begin.leaks
    assert not any(begin.leaks)
    problems = [line for line in log_of(browser) if line["level"] != "INFO"]
    assert [line for line in problems if line["source"] != "network"] == []


def dealt(rules, seed=1):
    return Match.dealt(rules, seed, 0, ["greedy"], False)


def stacked():
    """The person holds 3C 8S KD 9H, and the table is 5D 8H 2C QS."""
    top = ["3C", "8S", "KD", "9H", "4S", "4H", "6S", "7S", "5D", "8H", "2C", "QS"]
    rules = Rules.preset("classic")
    deck = [*top, *(str(card) for card in rules.deck if str(card) not in top)]
    record = Record(Game(rules, decks=[deck]), None, Assistance())
    return Match(record, ["human", "greedy"], False)


def saved(path):
    (record,) = read_records(path)
    return record


GAMES = {
    "finnish": Rules.preset("finnish"),
    "classic": Rules.preset("classic", players=4),
    "scopa": Rules.preset("scopa"),
}


@pytest.mark.parametrize("by_keys", [False, True], ids=["mouse", "keys"])
@pytest.mark.parametrize("screen", [DESK, PHONE], ids=["desk", "phone"])
@pytest.mark.parametrize("rules", GAMES.values(), ids=GAMES)
def test_a_whole_match_is_played_and_reviewed(serve, browser, rules, screen, by_keys):
    set_screen(browser, screen)
    is_short = by_keys == (screen == DESK)  # each width and each way of playing has a full match
    table, room = serve(dealt(rules.replace(rounds=1) if is_short else rules))
    match, person, made, sheets = room.open_match.match, load("counter"), [], 0
    while True:
        made.append(person.choose(match.view))
        if table.make(made[-1], by_keys) == "ending":
            sheets += 1
            assert table.text("#sheet tbody tr:last-child").split()[1:] == [
                *map(str, match.game.scores)
            ]
            check_fits_a_phone(browser)
            if match.game.is_over:
                break
            table.press(Keys.ENTER) if by_keys else table.click("#next-round")
            table.settled()
        elif len(made) % 5 == 1:
            check_fits_a_phone(browser)
    record = saved(room.open_match.path)
    own = [move for move, seat in zip(record.moves, match.game.movers, strict=True) if seat == 0]
    assert (record.finished, own, sheets) == (True, made, len(match.game.rounds))
    table.press(Keys.ENTER) if by_keys else table.click("#review")
    table.until(lambda: "You against" in browser.title or "You &" in browser.title)
    assert "counter agrees with" in table.text("body")
    assert ("the cards favoured" if rules.players == 2 else "cannot be") in table.text("#luck")
    check_fits_a_phone(browser)


def marked(table, kind):
    buttons = table.browser.find_elements(By.CSS_SELECTOR, f"#table {kind}")
    return {button.get_attribute("data-cards") for button in buttons}


def test_it_shows_what_can_join_and_answers_a_wrong_move_with_its_rule(serve, browser):
    set_screen(browser, PHONE)
    table, room = serve(stacked())
    assert is_on_screen(browser, ".felt")
    assert is_on_screen(browser, "#verbs")
    table.click("[data-cards='3C']")
    assert (marked(table, ".fits"), marked(table, ".misfit")) == ({"5D", "8H"}, {"2C", "QS"})
    table.click("[data-cards='5D']")
    assert table.text("#verbs .main") == "Build 8"
    table.click("#takes")
    table.until(lambda: "groups of 3" in table.text("#status"))
    assert room.open_match.match.game.history == ()
    table.press(Keys.ESCAPE)
    assert marked(table, "[aria-pressed=true]") == set()
    for button in browser.find_elements(
        By.CSS_SELECTOR, "#match :is(button, select):not([hidden])"
    ):
        assert button.accessible_name
    assert find(browser, "[data-cards='KD']").accessible_name == "king of diamonds"


def test_hints_undo_and_rules_are_a_click_away_and_a_double_click_counts_once(serve, browser):
    table, room = serve(stacked())
    table.click("#show-rules")
    table.until(lambda: "An owner may not trail" in table.text("#rules"))
    table.press(Keys.ESCAPE)
    for _ in range(2):
        stamp = table.stamp
        table.click("#hint")
        table.until(lambda: "counter" in table.text("#choices"))
        ActionChains(browser, duration=0).double_click(find(browser, "#choices button")).perform()
        table.settled(stamp)
    assert len(saved(room.open_match.path).moves) == 4
    stamp, undo = table.stamp, find(browser, "#undo")
    ActionChains(browser, duration=0).click(undo).pause(0.15).click().perform()
    table.settled(stamp)
    record = saved(room.open_match.path)
    assert (len(record.moves), record.assistance) == (2, (2, 1))


def test_an_opponents_card_is_shown_before_its_move_takes_effect(serve, browser):
    table, room = serve(stacked())
    Select(find(browser, "#pace")).select_by_visible_text("Normal")
    table.click("[data-cards='KD']")
    table.click("#trails")
    script = "return [...document.querySelectorAll('.marked')].map((card) => card.ariaLabel)"
    table.until(lambda: browser.execute_script(script)[:1] == ["7 of spades"])
    table.settled()
    assert str(room.open_match.match.game.history[-1]) == "7S takes 2C 5D"
    assert "7♠ takes 2♣ 5♦" in table.text("#status")


def test_the_lobby_offers_games_players_opponents_and_saved_matches(serve, browser):
    set_screen(browser, PHONE)
    table, room = serve()
    Select(find(browser, "[name=rules]")).select_by_visible_text("Scopone")
    assert "Your partner" in table.text("form")
    assert Select(find(browser, "[name=opponent]")).options[0].text == "champion (for master)"
    check_fits_a_phone(browser)
    menus = browser.find_elements(By.NAME, "opponent")
    for menu, name in zip(menus, ("greedy", "counter", "random"), strict=True):
        Select(menu).select_by_value(name)
    table.click("form button.main")
    assert table.settled("lobby") == "yours"
    match, path = room.open_match.match, room.open_match.path
    assert (str(match.game.rules), match.names[1:]) == ("scopone", ("greedy", "counter", "random"))
    table.make(next(match.view.legal_moves()))
    check_fits_a_phone(browser)
    stamp = table.stamp
    table.click("#leave")
    table.until(lambda: "4 moves" in table.text("#saved"))
    table.click("#saved button")
    table.settled("lobby")
    assert (table.stamp, room.open_match.path) == (stamp, path)


def test_a_reload_and_a_second_tab_neither_lose_a_move_nor_repeat_one(serve, browser):
    table, room = serve(stacked())
    match, first = room.open_match.match, browser.current_window_handle
    browser.execute_script("Object.defineProperty(document, 'hidden', {value: true})")
    table.click("[data-cards='KD']")
    browser.switch_to.new_window("tab")
    set_screen(browser, DESK)
    Table(browser, table.address).make(load("greedy").choose(match.view))
    browser.close()
    browser.switch_to.window(first)
    stale, moves = table.stamp, match.game.history
    table.click("#trails")
    table.settled(stale)
    assert "had gone on" in table.text("#status")
    shown = table.text(".felt"), marked(table, "button")
    browser.refresh()
    table.settled()
    assert (table.text(".felt"), marked(table, "button")) == shown
    assert (len(moves), saved(room.open_match.path).moves) == (2, moves)


@in_both
def test_a_turn_is_guided_and_no_choice_is_thrown_away(serve, browser):
    table, room = serve(stacked())
    assert table.text("#status") == "Your turn: choose a card from your hand."
    table.click("[data-cards='8S']")
    assert table.text("#status").startswith("Now choose table cards")
    table.click("[data-cards='8H']")
    assert table.text("#status") == "Now press Capture."
    table.click("#trails")
    assert "A trail takes no cards" in table.text("#status")
    assert marked(table, "[aria-pressed=true]") == {"8S", "8H"}
    table.click("[data-cards='5D']")
    table.click("#builds")
    table.until(lambda: "♠" in table.text("#status") or "These make" in table.text("#status"))
    assert (room.open_match.match.game.history, "8S" in table.text("#status")) == ((), False)


def test_a_move_is_made_by_touch(serve, browser):
    set_screen(browser, PHONE)
    table, room = serve(stacked())
    stamp = table.stamp
    for selector in ("[data-cards='3C']", "[data-cards='5D']", "#builds"):
        tap(browser, selector)
    table.settled(stamp)
    assert str(room.open_match.match.game.history[0]) == "3C builds 8 on 5D"


@in_both
@pytest.mark.parametrize("focused", ["#pace", "#undo", "#trails", "h1"])
def test_keys_work_wherever_the_focus_is(serve, browser, focused):
    table, _ = serve(stacked())
    move_focus = "document.activeElement.blur(); document.querySelector(arguments[0]).focus()"
    browser.execute_script(move_focus, focused)
    table.press(Keys.RIGHT)
    assert browser.switch_to.active_element.get_attribute("data-cards") == "3C"
    browser.execute_script(move_focus, focused)
    table.press("h")
    table.until(lambda: "counter" in table.text("#choices"))


@in_both
def test_a_review_can_be_gone_back_to_and_is_in_the_lobby(serve, browser):
    table, room = serve(dealt(Rules.preset("mini")))
    while table.make(next(room.open_match.match.view.legal_moves())) != "ending":
        pass
    table.click("#review")
    table.until(lambda: "You against" in browser.title)
    table.click("#summary a")
    table.until(lambda: browser.title == "Casino")
    table.settled()
    stamp = table.stamp
    table.click("#again")
    table.settled(stamp)
    browser.back()
    table.until(lambda: "counter agrees with" in table.text("body"))
    browser.get(f"{table.address}review?match=nothing")
    assert "knows no such match" in table.text("body")
    table.click("a")
    table.until(lambda: browser.current_url == table.address)
    table.settled()
    table.click("#leave")
    table.until(lambda: "Review a finished match" in table.text("#saved"))
    table.click("#saved [data-review]")
    table.until(lambda: "You against" in browser.title)


def test_a_score_sheet_opens_again_and_cards_show_their_values(serve, browser):
    set_screen(browser, PHONE)
    table, room = serve(dealt(Rules.preset("scopa")))
    match, person, values = room.open_match.match, load("counter"), set()
    badges = "return [...document.querySelectorAll('.value')].map((b) => b.parentNode.ariaLabel)"
    while table.make(person.choose(match.view)) != "ending":
        values |= {(name.split()[0], name.split()[-1]) for name in browser.execute_script(badges)}
    assert values == {("jack", "8"), ("queen", "9"), ("king", "10")}
    sheet = table.text("#sheet")
    assert all(words in sheet for words in ("cards: 1 point", "Primiera of You"))
    table.click("#next-round")
    table.settled()
    table.make(person.choose(match.view))
    table.press("s")
    table.until(lambda: table.text("#sheet") == sheet)
    table.click("#close-ending")
    check_fits_a_phone(browser)


@in_both
def test_the_lobby_teaches_the_chosen_game(serve, browser):
    table, _ = serve()
    Select(find(browser, "[name=rules]")).select_by_visible_text("Mini")
    assert "one round" in table.text("#about")
    Select(find(browser, "[name=rules]")).select_by_visible_text("Classic")
    table.click("#lobby-rules")
    table.until(lambda: "A scored round" in table.text("#rules"))
    assert all(words in table.text("#rules") for words in ("A capture", "A build", "2 for 10♦"))
    table.click("#close-rules")
    Select(find(browser, "[name=opponent]")).select_by_value("greedy")
    table.click("form button.main")
    table.settled("lobby")


def test_an_open_page_goes_on_by_the_command_that_it_shows(browser, tmp_path):
    def started(command):
        process = subprocess.Popen(
            [sys.executable, "-m", "casino_agents.cli", *command.split()[1:], "--no-browser"],
            cwd=tmp_path,
            stdout=-1,
            text=True,
            # A test run in the background would pass on that it ignores Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        stack.callback(process.kill)
        return process, process.stdout.readline().split()[4]

    def restarted(process):
        process.kill()
        process.wait()
        table.until(lambda: "--resume m.jsonl --adviser greedy" in table.text("#trouble"))
        process, _ = started(table.text("#trouble code"))
        table.until(lambda: not table.text("#trouble"))
        return process

    def play():
        return table.make(load("greedy").choose(saved(tmp_path / "m.jsonl").game.view(0)))

    with contextlib.ExitStack() as stack:
        first = "casino play greedy --web --rules mini --adviser greedy --save m.jsonl --port 0"
        process, address = started(first)
        table = Table(browser, address)
        play()
        before = saved(tmp_path / "m.jsonl").moves
        process = restarted(process)
        while play() != "ending":
            pass
        process = restarted(process)  # also after the match's end
        table.click("#close-ending")
        table.click("#leave")
        table.until(lambda: "m.jsonl" in table.text("#saved"))
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    after = saved(tmp_path / "m.jsonl").moves
    assert (len(before), len(after), after[:2]) == (2, 6, before)
