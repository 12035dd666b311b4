"""The readers of specs, configs and suites give a value that round-trips, or our own error."""

import dataclasses
import json
import tomllib

import numpy as np
import pytest
import tomli_w
from hypothesis import example, given, settings
from hypothesis import strategies as st

from casino_agents import load
from casino_agents.benchmarking.suite import read_suite
from casino_agents.registry import split_options
from casino_agents.training import TrainConfig, read_config
from casino_agents.training.config import settings_model
from casino_env import CasinoError, Rules
from casino_env.support.reading import MAX_NESTING, MAX_TOML, parse_toml
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"
TARGETS = [
    "greedy",
    "random",
    "counter",
    "net",
    "search",
    "champion",
    "pro",
    "master",
    "ismcts",
    "Greedy",
    "",
]
TARGETS += [str(SAMPLES / "run-v1"), "tests.agents.users_agents:Dice", "\0", "x" * 300]
OPTIONS = ["seed", "sample", "worlds", "objective", "simulations", "trail_odds", "self", ""]
VALUES = ["0", "3", "-1", "1e9", "0.5", "TRUE", "none", "win", "", "[1", "NaN", "9" * 5000, '"a"']
WORDS = ["none", "mini", "classic", "greedy", "self", "match", "win", "cpu", "dqn", "\udc80", "\0"]

pairs = st.builds("{}={}".format, st.sampled_from(OPTIONS), st.sampled_from(VALUES))
specs = st.builds(
    lambda target, options, tail: target + ":" * bool(options) + ",".join(options) + tail,
    st.sampled_from(TARGETS),
    st.lists(pairs, max_size=2),
    st.just("") | st.text(" :,=/\n\udc80", max_size=2),
)
scalars = st.one_of(
    st.integers(0, 64), st.floats(0, 1), st.booleans(), st.sampled_from(WORDS),
    st.integers(), st.floats(), st.text(max_size=3), st.none(),
)  # fmt: skip
switches = st.dictionaries(
    st.sampled_from([field.name for field in dataclasses.fields(Rules)]),
    scalars | st.dictionaries(st.sampled_from(["K", "TD", 3]), scalars, max_size=1),
    max_size=2,
)
NAMES = sorted({*settings_model("ppo").names(), "version"} - {"allow_pickle"})  # that is not stored
values = scalars | st.lists(scalars, max_size=2) | switches
changes = st.dictionaries(st.sampled_from(NAMES), values, max_size=2)
changes |= st.fixed_dictionaries({"switches": switches})


@st.composite
def edited(draw, path):
    """A file with a stretch of it replaced."""
    content = path.read_bytes()
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.sampled_from([0, 1, 2, 10, len(content)]))
    pieces = st.sampled_from([b"\r\n", b"0", b"-", b"[", b'"', b".", b"\xff", b"#", b"9" * 5000])
    return content[:start] + b"".join(draw(st.lists(pieces, max_size=2))) + content[end:]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("readers") / "file.toml"


@settings(max_examples=500)
@given(specs)
@example("search:worlds=3,objective=win")
def test_a_spec(spec):
    try:
        agent = load(spec, 0)
    except CasinoError:
        return
    target, options = split_options(spec)
    listed = ",".join(f"{name}={json.dumps(value)}" for name, value in options.items())
    written = f"{target}:{listed}" if options else target
    assert json.dumps(split_options(written)) == json.dumps((target, options))
    assert type(load(written, 0)) is type(agent)


def assert_refused_or_round_trips(make_settings, file):
    try:
        config = TrainConfig.from_dict(make_settings())
    except CasinoError:
        return
    file.write_bytes(config.to_toml().encode())
    assert TrainConfig.from_dict(read_config(file)) == config


@settings(max_examples=1000)
@given(changes)
@example({"switches": {"target": np.int8(5), "card_points": np.ones(52, int)}})
@example({"opponent": "\udc80"})
@example({"switches": {"sweep_limit": None, "card_points": {"K": 1}}})
@example({"switches": {"card_points": {3: 1}}})
@example({"switches": {"deck": Rules.preset("mini").deck, "hand_size": 2, "table_size": 0}})
def test_settings(file, changes):
    assert_refused_or_round_trips(lambda: changes, file)


@given(edited(SAMPLES / "run-v1/config.toml"))
def test_an_edited_config(file, content):
    file.write_bytes(content)
    assert_refused_or_round_trips(lambda: read_config(file), file)


@given(edited(SAMPLES / "benchmark-v1/suite.toml"))
def test_an_edited_suite(file, content):
    file.write_bytes(content)
    try:
        suite = read_suite(file)
    except CasinoError:
        return
    file.write_text(tomli_w.dumps(tomllib.loads(content.decode())), encoding="utf-8")
    assert read_suite(file) == suite


@pytest.mark.parametrize(
    "make",
    [
        lambda depth: "a = " + "[" * depth + "]" * depth,
        lambda depth: "a = " + "{b = " * depth + "1" + "}" * depth,
        lambda depth: ".".join("a" * depth) + " = 1.5",
        lambda depth: "[" + ".".join(['"a"'] * depth) + "]",
    ],
)
def test_toml_nests_up_to_the_limit(make):
    assert parse_toml(make(MAX_NESTING), 1) == tomllib.loads(make(MAX_NESTING))
    for depth in (MAX_NESTING + 2, 500, MAX_TOML // 8):
        with pytest.raises(CasinoError, match="nested more than 16 deep"):
            parse_toml(make(depth), 1)
