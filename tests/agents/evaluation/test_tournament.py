"""Tournaments: the ratings, resuming from a folder, and the reports."""

import base64
import csv
import importlib
import itertools
import json
import re
import shutil
import subprocess
import sys
import warnings
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from casino_agents import cross_play, fingerprints, from_function, load
from casino_agents.cli.tournament import tournament_command
from casino_agents.evaluation import evaluate, store
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.ratings import fit_ratings
from casino_agents.evaluation.tournaments import tournament
from casino_agents.networks import Network
from casino_env import CasinoError, Encoding, Rules
from tests.helpers import ROOT

SAMPLE = ROOT / "tests" / "samples" / "tournament-v1"
FIELD = ["random", "greedy", "counter"]


def simulated(elo, sides, deals, rng):
    """Each deal's share of wins, when a side wins in proportion to its strength."""
    strength = 10 ** (np.array(elo) / 400)
    schedule = itertools.combinations if sides == 2 else itertools.permutations
    return {
        (a, b): rng.binomial(sides, 1 / (1 + (sides - 1) * strength[b] / strength[a]), deals)
        / sides
        for a, b in schedule(range(len(elo)), 2)
    }


@pytest.mark.parametrize("sides", [2, 3, 4])
def test_ratings_recover_known_strengths(sides):
    elo = [1200, 1480, 1520, 1800]
    wins = simulated(elo, sides, 20_000, np.random.default_rng(sides))
    assert fit_ratings(wins, sides=sides, resamples=1).elo == pytest.approx(elo, abs=5)


def test_deals_are_resampled_jointly_across_pairings():
    luck = np.random.default_rng(0).integers(3, size=100) / 2
    ratings = fit_ratings({(0, 1): np.full(100, 0.5), (0, 2): luck, (1, 2): luck}, resamples=100)
    assert ratings.lead(0, 1).mean == pytest.approx(0, abs=1e-6)
    assert 0 < ratings.lead(0, 1).high - ratings.lead(0, 1).low < 30
    assert ratings.lead(0, 2).high - ratings.lead(0, 2).low > 50


def test_an_agent_that_never_wins_has_a_finite_rating():
    ratings = fit_ratings({(0, 1): np.ones(5000)}, resamples=5)
    assert ratings.separated
    # 10,000 wins and one tie give odds of 20,001 to 1.
    assert ratings.lead(0, 1).mean == pytest.approx(400 * np.log10(20_001), abs=0.01)
    assert not fit_ratings({(0, 1): [1, 0.5]}, resamples=5).separated


@pytest.mark.parametrize(
    "wins",
    [
        {},
        {(0, 0): [1, 0]},
        {(0, 1): [2, 0]},
        {(0, 1): [1, 0], (1, 2): [1, 0, 1]},
        {(0, 1): [1, 0], (1, 0): [1, 0], (2, 3): [1, 0]},
    ],
)
def test_results_that_cannot_be_rated_are_refused(wins):
    with pytest.raises(CasinoError):
        fit_ratings(wins)


@pytest.mark.parametrize(
    ("rules", "count", "pairings"),
    [
        (Rules.preset("finnish"), {"matches": 12}, 3),
        (Rules.preset("finnish", players=3), {"rounds": 30}, 6),
        (Rules.preset("classic", players=4), {"rounds": 30}, 3),
        (Rules.preset("finnish", players=4), {"matches": 12}, 6),
    ],
    ids=["two", "three", "teams", "four"],
)
def test_a_pairing_is_an_evaluation_on_the_shared_deals(rules, count, pairings):
    told = []
    result = tournament(
        FIELD, rules, seed=3, workers=1, progress=lambda *done: told.append(done), **count
    )
    assert len(result.pairings) == pairings
    assert told == sorted(told)
    assert told[-1] == (pairings * sum(count.values()),) * 2
    for a, b in ((1, 2), (2, 1)):
        alone = evaluate(FIELD[a], FIELD[b], rules, seed=3, workers=1, **count)
        assert result.cross_table[a, b].margin == pytest.approx(alone.margin)
        assert result.cross_table[a, b].win_rate == pytest.approx(alone.win_rate)
    assert result.standings[-1]["name"] == "random"
    assert result.standings[-2]["lead_significant"]


@pytest.mark.parametrize(
    ("agents", "arguments", "cause"),
    [
        (["greedy"], {}, "number of agents"),
        ("greedy", {}, "must be a list"),
        (itertools.repeat("greedy"), {}, "at most 64"),
        (["pro", "net"], {"rules": "spade"}, "pro plays as net under spade"),
        (["greedy", "greedy"], {}, "entered twice"),
        (["greedy", "gredy"], {}, "unknown agent"),
        (FIELD, {"rounds": 4, "matches": 4}, "not both"),
        (FIELD, {"rounds": 1}, "rounds must be"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, agents, arguments, cause):
    with pytest.raises(CasinoError, match=cause):
        tournament(agents, out=tmp_path / "out", **arguments)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "stored")


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_stored_sample_resumes_to_the_stored_results(stored):
    result = tournament(FIELD, rounds=8, out=stored, progress=lambda *_: pytest.fail("played"))
    assert result.resumed == 3
    old, new = (json.loads((folder / "results.json").read_text()) for folder in (SAMPLE, stored))
    assert (new.keys(), new["version"]) == (old.keys(), 1)
    for was, now in zip(old["standings"], new["standings"], strict=True):
        assert now["rating"]["mean"] == pytest.approx(was["rating"]["mean"])
    widened = dict.fromkeys(("win_rate_low", "win_rate_high"))
    tables = ([row | widened for row in rows_of(at / "cross_table.csv")] for at in (stored, SAMPLE))
    assert next(tables) == next(tables)
    assert rows_of(stored / "ratings.csv")[0].keys() == rows_of(SAMPLE / "ratings.csv")[0].keys()
    assert "took no win from the rest" in (stored / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed 0, not 1"),
        ({"rounds": 9}, "deals 8, not 9"),
        ({"rounds": None, "matches": 8}, "unit 'rounds', not 'matches'"),
        ({"rules": "classic"}, "rules"),
        ({"agents": FIELD[::-1]}, "another order"),
    ],
)
def test_a_folder_with_other_settings_is_refused_untouched(stored, change, cause):
    with pytest.raises(CasinoError, match=cause):
        tournament(**{"agents": FIELD, "rounds": 8, "out": stored} | change)
    assert contents(stored) == contents(SAMPLE)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("settings.json", '"version": 1', '"version": 2', "version 2, .* upgrade"),
        ("settings.json", "{", "", "damaged"),
        ("settings.json", None, None, "has results.json but no tournament's settings"),
        ("pairings/1-2.json", '"version": 1', '"version": 2', "version 2, .* upgrade"),
        ("pairings/1-2.json", '"settings": "', '"settings": "0', "another tournament"),
        ("pairings/1-2.json", "[0.5, ", "[", "damaged: delete it"),
        ("pairings/1-2.json", "[0.5, ", "[NaN, ", "damaged: delete it"),
        ("pairings/1-2.json", "]}", "", "damaged.*delete it"),
    ],
)
def test_a_damaged_folder_is_refused_untouched(stored, name, old, new, cause):
    if old is None:
        (stored / name).unlink()
    else:
        (stored / name).write_text((stored / name).read_text().replace(old, new))
    before = contents(stored)
    with pytest.raises(CasinoError, match=cause):
        tournament(FIELD, rounds=8, out=stored)
    assert contents(stored) == before


def save_network(path, bias, rules="finnish"):
    encoding = Encoding(Rules.preset(rules), "menu")
    weights = {
        "summary.weight": np.zeros((1, encoding.layout.parts("summary").size), np.float32),
        "layers.0.weight": np.zeros((1, encoding.layout.parts("rows").size), np.float32),
        "layers.0.bias": np.full(1, bias, np.float32),
    }
    Network(weights, encoding).save(path)


def test_a_checkpoint_that_changes_plays_as_it_was_entered_and_cannot_be_resumed(tmp_path):
    save_network(policy := tmp_path / "policy.safetensors", 0)
    entered = Network.load(policy).sha256
    arguments = {"agents": ["random", "greedy", policy], "rounds": 2, "out": tmp_path / "out"}
    result = tournament(**arguments, workers=1, progress=lambda *_: save_network(policy, 1))
    assert result.settings["agents"][2]["sha256"] == entered
    before = contents(tmp_path / "out")
    with pytest.raises(CasinoError, match=r"safetensors', which has changed since"):
        tournament(**arguments)
    assert contents(tmp_path / "out") == before


def test_a_worker_refuses_a_checkpoint_that_changed_before_it_came_to_it(tmp_path):
    save_network(policy := tmp_path / "policy.safetensors", 0)
    arguments = {"agents": ["random", "greedy", policy], "rounds": 2, "out": tmp_path / "out"}
    with pytest.raises(CasinoError, match="changed while it was being evaluated"):
        tournament(**arguments, workers=2, progress=lambda *_: save_network(policy, 1))
    assert len(contents(tmp_path / "out")) == 2  # the settings, and the one pairing without it


def test_workers_share_out_the_pairings_that_can_travel_with_the_same_results():
    dice, first = load("random"), from_function(lambda observation, mask: 0, "menu")
    agents = {"dice": dice, "greedy": "greedy", "first": first, "same dice": dice}
    one, two = (tournament(agents, rounds=20, workers=count) for count in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one.cross_table[0, 3].margin == evaluate("random", "random", rounds=20).margin


def test_an_agents_warning_is_given_once_though_only_workers_play_it():
    agents = ["random", "greedy", ROOT / "tests/samples/run-v1"]
    with pytest.warns(UserWarning, match="was trained on") as given:
        tournament(agents, "mini", rounds=600, workers=2)
    assert len(given) == 1


STALLING_RUN = f"""
import sys
from casino_agents.evaluation.tournaments import tournament

def stall_in_the_third_pairing(done, total):
    if done == total:
        print("stalled", flush=True)
        sys.stdin.read()

tournament({FIELD}, rounds=20, workers=1, out=sys.argv[1], progress=stall_in_the_third_pairing)
"""


@pytest.mark.slow
def test_a_killed_tournament_resumes_without_losing_or_repeating_a_pairing(tmp_path):
    command = [sys.executable, "-c", STALLING_RUN, tmp_path / "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        said = process.stdout.readline()
        process.kill()
    assert said.strip() == b"stalled"
    told, arguments = [], {"rounds": 20, "workers": 1}
    result = tournament(
        FIELD, out=tmp_path / "killed", progress=lambda done, _: told.append(done), **arguments
    )
    assert (result.resumed, told) == (2, [60])
    tournament(FIELD, out=tmp_path / "whole", **arguments)
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(path.read_text(encoding="utf-8").replace("<wbr>", ""))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        linked = [value for name, value in attrs if name in ("src", "href")]
        self.sources += [value for value in linked if not value.startswith("#")]

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_the_page_the_charts_and_the_csv(tmp_path):
    names = ['"><script>x</script>', r"$\frac$ 名", '=1+1,"', "@a\x1b[2J\n\udc80"]
    shown = [*names[:3], r"@a\x1b[2J\n\udc80"]
    agents = dict(zip(names, ["counter", *FIELD], strict=True))
    tournament(agents, rounds=4, workers=1, out=tmp_path)

    page = Page(tmp_path / "report.html")
    assert not page.tags & {"script", "link"}
    assert set(shown) <= set(page.texts)
    assert [source[:26] for source in page.sources] == ["data:image/svg+xml;base64,"] * 2
    chart = ElementTree.fromstring(base64.b64decode(page.sources[0][26:]))
    assert set(shown) <= set(chart.itertext())
    in_csv = {*shown[:2], *(f"'{name}" for name in shown[2:])}
    assert {row["name"] for row in rows_of(tmp_path / "ratings.csv")} == in_csv
    assert {row["opponent"] for row in rows_of(tmp_path / "cross_table.csv")} == in_csv
    results = json.loads((tmp_path / "results.json").read_text())
    assert [agent["name"] for agent in results["agents"]] == names


def run_command(*arguments):
    app = typer.Typer()
    app.command()(tournament_command)
    return CliRunner().invoke(app, [*arguments, "--workers", "1"], catch_exceptions=False)


def test_the_command_prints_a_table_and_then_resumes_as_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_network("[bold]a\x7f", 0)
    arguments = "random", "[bold]a\x7f", "--rounds", "10"
    assert re.search(r"1\. \[bold]a\\x7f +\d{4} ", run_command(*arguments).stdout)
    again = run_command(*arguments, "--json")
    [folder] = (tmp_path / "runs").iterdir()
    assert json.loads(again.stdout) == json.loads((folder / "results.json").read_text())
    assert "1 of 1 pairings were read" in again.stderr


def test_a_factory_whose_module_was_edited_is_refused(tmp_path, monkeypatch):
    source = "from casino_env.players.agents import GreedyAgent as make\n"
    (module := tmp_path / "entered_agent.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    arguments = {"agents": ["entered_agent:make", "random"], "rounds": 2, "out": tmp_path / "out"}
    tournament(**arguments, workers=1)
    module.write_text(source.replace("Greedy", "Random"))
    with pytest.raises(CasinoError, match="'entered_agent:make', which has changed since"):
        tournament(**arguments, workers=1)


QUICK = {"rounds": 10, "workers": 1}


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    """Write a module in the current folder, as a new process would find it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def forget():
        for name in names:
            sys.modules.pop(name, None)

    def write(name, source):
        names.add(name)
        forget()
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()

    yield write
    forget()


@pytest.mark.parametrize("through", ["option", "file", "import", "object"])
def test_an_agent_that_may_have_changed_plays_again_and_its_old_results_are_kept(
    through, users_module, caplog
):
    def entered(strength):
        Path("weights").write_text(strength)
        users_module("helper", f"NAME = {strength!r}")
        users_module(
            "factories",
            "import pathlib, casino_agents, helper\n"
            "def read(path='weights'): return casino_agents.load(pathlib.Path(path).read_text())\n"
            "def imported(): return casino_agents.load(helper.NAME)\n",
        )
        mine = {
            "option": "factories:read:path=weights",
            "file": "factories:read",
            "import": "factories:imported",
            "object": load(strength),
        }[through]
        return {"mine": mine, "greedy": "greedy", "random": "random"}

    old = tournament(entered("random"), under="runs", **QUICK)
    before = contents(old.folder)
    new = tournament(entered("counter"), under="runs", **QUICK)
    assert new.cross_table[0, 1].margin == evaluate("counter", "greedy", **QUICK).margin
    assert (new.folder, new.resumed) == (old.folder, 1)
    del before[str(Path("pairings/1-2.json"))]
    assert contents(new.folder / "outdated/1") == before
    cause = "weights has changed" if through == "option" else "cannot see whether"
    assert cause in caplog.text


def test_a_user_may_vouch_for_their_code_but_not_for_a_file_that_has_changed(users_module):
    users_module("reader", "import casino_agents\nmake = lambda path: casino_agents.load('random')")
    Path("weights").write_text("old")
    arguments = {"agents": ["reader:make:path=weights", "greedy"], "out": "out", **QUICK}
    tournament(**arguments)
    assert tournament(**arguments, assume_unchanged=True).resumed == 1
    Path("weights").write_text("new")
    assert tournament(**arguments, assume_unchanged=True).resumed == 0


def test_an_interrupted_replay_leaves_no_old_pairing_to_vouch_for(tmp_path):
    def stop_in_the_last_pairing(done, total):
        if done == total:
            raise KeyboardInterrupt

    arguments = {"agents": {"mine": load("counter"), "a": "greedy", "b": "random"}, **QUICK}
    tournament(**arguments, out=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        tournament(**arguments, out=tmp_path, progress=stop_in_the_last_pairing)
    assert sorted(file.name for file in tmp_path.glob("pairings/*")) == ["0-1.json", "1-2.json"]


def test_a_file_that_runs_its_owners_code_plays_again_but_a_plain_one_resumes():
    pytest.importorskip("torch")
    agents = [SAMPLE.parent / "module-policy-v1.safetensors", SAMPLE.parent / "run-v1", "greedy"]
    origins = [store.Origin.of(Entrant.of(agent, allow_pickle=True)) for agent in agents]
    assert [bool(origin.unchecked) for origin in origins] == [True, False, False]


def test_other_code_of_ours_plays_everything_again(tmp_path, monkeypatch, caplog):
    tournament(FIELD, out=tmp_path, **QUICK)
    monkeypatch.setattr(store, "code_hash", lambda: "edited")
    assert tournament(FIELD, out=tmp_path, assume_unchanged=True, **QUICK).resumed == 3
    assert tournament(FIELD, out=tmp_path, **QUICK).resumed == 0
    assert "casino-env itself has changed" in caplog.text
    assert tournament(FIELD, out=tmp_path, **QUICK).resumed == 3


def test_code_that_was_edited_after_its_import_neither_reuses_nor_is_reused(tmp_path, monkeypatch):
    tournament(FIELD, out=tmp_path, **QUICK)
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints, "IMPORTED_AT", 0)
        assert tournament(FIELD, out=tmp_path, **QUICK).resumed == 0
    assert tournament(FIELD, out=tmp_path, **QUICK).resumed == 0


def test_an_upgrade_of_a_shipped_network_does_not_lock_its_folder(tmp_path):
    first = tournament(["net", "greedy"], out=tmp_path, **QUICK)
    file = tmp_path / "settings.json"
    settings = file.read_text()
    file.write_text(settings.replace(load("net").sha256, "older"))
    again = tournament(["net", "greedy"], out=tmp_path, **QUICK)
    assert (again.resumed, again.to_dict(), file.read_text()) == (0, first.to_dict(), settings)
    assert "older" in (tmp_path / "outdated/1/settings.json").read_text()


def test_cross_play_against_an_agent_object_is_played_again(tmp_path):
    for _ in range(2):
        result = cross_play(["greedy", "random"], load("counter"), out=tmp_path, **QUICK)
    assert result.resumed == 0


def test_the_rules_are_those_that_the_runs_learned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_network("classic.safetensors", 0, "classic")
    save_network("scopa.safetensors", 0, "scopa")
    agents = ["classic.safetensors", "greedy"]
    assert tournament(agents, **QUICK).settings["rules"] == {"preset": "classic"}
    assert "of classic" in run_command(*agents, "--rounds", "2").stdout
    with warnings.catch_warnings(action="ignore"):  # that it learned with two players
        crossed = cross_play(["greedy", "random"], "classic.safetensors", **QUICK)
    assert Rules.from_dict(crossed.settings["rules"]) == Rules.preset("classic", players=4)
    with pytest.raises(CasinoError, match="--rules"):
        tournament([*agents, "scopa.safetensors"], **QUICK)


def test_the_standings_name_the_agent_that_really_plays():
    assert tournament(["pro", "greedy"], "spade", **QUICK).names == ("net", "greedy")
