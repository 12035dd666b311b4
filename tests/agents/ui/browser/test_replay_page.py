"""The replay page in a real browser."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from casino_agents.ui.advice import Adviser
from casino_agents.ui.replay import Replay
from casino_agents.ui.replay_files import replay_page
from casino_env import Record, read_records
from tests.agents.ui.browser.driving import (
    PHONE,
    check_fits_a_phone,
    find,
    in_both,
    is_on_screen,
    log_of,
    set_screen,
)
from tests.helpers import ROOT

pytestmark = pytest.mark.slow
NAMES = ["</script><img src=x>", "\"'><b id=x>&amp;"]


@pytest.fixture(scope="module")
def replay():
    game = next(read_records(ROOT / "tests/samples/records-v1.jsonl")).game
    replay = Replay(Record(game, NAMES))
    replay.review(Adviser("tests.agents.ui.advisers:Hoarder"), lambda *_: None)
    return replay


@pytest.fixture
def page(browser, replay, tmp_path):
    path = tmp_path / "replay.html"
    path.write_text(replay_page(replay, start=5), "utf-8")
    browser.get(path.as_uri())
    yield browser
    assert log_of(browser) == []  # no error, and nothing asked for or blocked


def shown(page):
    """The number of the turn in sight, on which the picture, notes and timeline must agree."""
    places = page.execute_script("""
        const place = (selector, test) => [...document.querySelectorAll(selector)]
            .flatMap((element, index) => test(element) ? [index + 1] : []);
        const isSeen = (element) => element.offsetParent !== null;
        return [place("#pictures > div", isSeen), place("#notes > section", isSeen),
                place("#timeline i", (bar) => bar.matches(".now"))];
    """)
    assert places == [places[0][:1]] * 3
    return places[0][0]


def press(page, key, shift=False):
    chain = ActionChains(page)
    (chain.key_down(Keys.SHIFT) if shift else chain).send_keys(key).key_up(Keys.SHIFT).perform()
    return shown(page)


@in_both
def test_keys_move_by_turns_rounds_and_mistakes(page, replay):
    mistakes, end = sorted(turn.number for turn in replay.mistakes), len(replay.turns)
    assert [shown(page), press(page, Keys.RIGHT), press(page, Keys.LEFT)] == [5, 6, 5]
    assert [press(page, Keys.RIGHT, True), press(page, Keys.LEFT, True)] == [49, 1]
    assert [press(page, Keys.END), press(page, Keys.RIGHT)] == [end, end]
    assert "Game over" in find(page, "#notes").text
    assert [press(page, Keys.HOME), press(page, Keys.LEFT)] == [1, 1]
    later = [number for number in mistakes if number > 1]
    assert [press(page, "m"), press(page, "m"), press(page, "m", True)] == [*later[:2], later[0]]
    assert all(word in find(page, "main").text for word in ("Mistake:", "played", "in points"))
    page.refresh()
    assert shown(page) == later[0]


@in_both
def test_the_mouse_and_the_play_button_move_too(page, replay):
    bar = page.find_elements(By.CSS_SELECTOR, "#timeline i")[29]
    ActionChains(page, duration=0).click(bar).perform()
    assert shown(page) == 30
    find(page, "#back").click()
    assert shown(page) == 29
    find(page, "#mistakes a").click()
    WebDriverWait(page, 60, 0.05).until(lambda _: shown(page) == replay.mistakes[0].number)
    press(page, Keys.END)
    press(page, Keys.LEFT)
    find(page, "#play").click()
    WebDriverWait(page, 60, 0.05).until(lambda _: shown(page) == len(replay.turns))
    assert find(page, "#play").text == "Play"


def test_names_stay_text_and_every_card_is_drawn_even_on_a_phone(page):
    assert find(page, "h1").text == page.title == f"{NAMES[0]} (0) against {NAMES[1]} (1)"
    assert page.find_elements(By.CSS_SELECTOR, "img, #x") == []
    assert page.execute_script("""
        const drawn = (use) => document.getElementById(use.href.baseVal.slice(1)).matches("defs g");
        return [...document.querySelectorAll("use")].every(drawn);
    """)
    set_screen(page, PHONE)
    check_fits_a_phone(page)
    assert is_on_screen(page, "#notes")
    assert is_on_screen(page, "#pictures > :not([hidden]) .near")


def test_a_phone_shows_the_buttons_the_best_move_and_the_hand_at_once(page):
    set_screen(page, PHONE)
    for _ in range(3):
        press(page, "m")
        parts = "nav", "#notes > :not([hidden]) .best", "#pictures > :not([hidden]) .near"
        assert [is_on_screen(page, part) for part in parts] == [True] * 3


@in_both
def test_after_a_jump_to_a_mistake_the_focus_is_in_view(page, replay):
    assert "at most 3 for each seat" in find(page, "#mistakes h2").text
    page.execute_script("document.querySelector('#mistakes a').focus()")
    assert press(page, Keys.ENTER) == replay.mistakes[0].number
    box = page.execute_script("return document.activeElement.getBoundingClientRect()")
    assert 0 <= box["top"] < box["bottom"] <= page.execute_script("return innerHeight")
    page.execute_script("document.querySelector('#mistakes .scroll').focus()")
    assert press(page, Keys.LEFT) == replay.mistakes[0].number - 1


def test_the_timeline_has_a_legend_and_a_rounds_end_is_announced(page):
    assert all(words in find(page, "#legend").text for words in (*NAMES, "gap", "Mistake"))
    assert "has ended" not in find(page, "[aria-live]").text
    press(page, Keys.RIGHT, True)
    assert "Round 1 has ended" in find(page, "[aria-live]").text
    assert "Most cards" in find(page, "#details").text


def test_arrow_keys_scroll_a_focused_table_and_leave_the_turn(page):
    table = find(page, "#mistakes .scroll")
    page.execute_script("arguments[0].style.width = '8rem'; arguments[0].focus()", table)
    assert press(page, Keys.RIGHT) == 5
    WebDriverWait(page, 60, 0.05).until(lambda _: table.get_property("scrollLeft") > 0)


def test_one_seats_page_never_has_a_hidden_card_on_view(browser, replay, tmp_path):
    own = Replay(replay.record, seat=1)
    own.review(Adviser("tests.agents.ui.advisers:Hoarder"), lambda *_: None)
    (path := tmp_path / "own.html").write_text(replay_page(own), "utf-8")
    browser.get(path.as_uri())
    assert "Shown from that move on" in find(browser, "#mistakes").text
    game = replay.record.start()
    on_view = "return document.body.innerText + [...document.all].map((each) => each.title)"
    for move in own.moves[:20]:
        text = (
            browser.execute_script(on_view)
            .translate(str.maketrans("♠♥♦♣", "SHDC"))
            .replace("10", "T")
        )
        # The card being played is no secret.
        assert {card for card in game.view(1).unseen if str(card) in text} <= {move.card}
        assert f"{move.card} {move.verb}" in text
        game.play(move)
        press(browser, Keys.RIGHT)
