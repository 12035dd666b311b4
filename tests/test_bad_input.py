"""Every command meets every bad file, name and folder with one line, and changes nothing."""

import functools
import io
import shutil
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

from casino_env import CasinoEnv
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"
POLICY, STATE = "run-v1/policy.safetensors", "run-nfsp-v1/policy.safetensors"
PLAY = "play greedy --adviser greedy"
TAKING_AN_AGENT = [
    "eval {} greedy",
    "eval greedy {}",
    "tournament greedy {}",
    "exploit {}",
    "exploit {} --rules finnish --out new",
    "train --opponent {}",
    "play {} --adviser greedy",
    "play greedy --adviser {}",
    "replay games.jsonl --agent {}",
]
# A command, and the sample that it would read well.
READERS = [
    *((command, POLICY) for command in TAKING_AN_AGENT),
    ("eval {} greedy --rules mini", STATE),
    ("eval {} greedy --allow-pickle", "model.zip"),
    ("train --config {}", "run-v1/config.toml"),
    ("benchmark --suite {}", "benchmark-v1/suite.toml"),
    ("benchmark --suite suite.toml --csv {}", "benchmark-v1/scores.csv"),
    ("replay {}", "records-v1.jsonl"),
    ("replay {} --html page.html", "records-v1.jsonl"),
    ("play --resume {}", "play-v1.jsonl"),
]


@functools.cache
def saved_model():
    MaskablePPO("MlpPolicy", CasinoEnv("mini")).save(saved := io.BytesIO())
    return saved.getvalue()


def cut_off(content):
    """Within a value: at a line's end, what is left of a text is a shorter, sound one."""
    for mark in (b'"moves"', b'rules = "', b'\n1,"', b"\n128,0"):
        if mark in content:
            return content[: content.index(mark) + len(mark) + 1]
    return content[: len(content) // 2]


def huge(path):
    with path.open("wb") as file:
        file.truncate(1 << 30)  # sparse


DAMAGE = {
    "missing": lambda path, good: None,
    "empty": lambda path, good: path.touch(),
    "blank": lambda path, good: path.write_bytes(b"\xef\xbb\xbf\r\n\r\n"),
    "cut off": lambda path, good: path.write_bytes(cut_off(good)),
    "a picture": lambda path, good: shutil.copy(ROOT / "docs/table.png", path),
    "prose": lambda path, good: shutil.copy(ROOT / "LICENSE", path),
    "another of ours": lambda path, good: shutil.copy(SAMPLES / "evaluation-v1.json", path),
    "a folder": lambda path, good: path.mkdir(),
    "nested": lambda path, good: path.write_text('{"a":' * 100_000),
    "huge": lambda path, good: huge(path),
}


def tree():
    files = (path for path in Path().rglob("*") if path.name != ".lock")
    return {p: p.is_file() and (p.stat().st_size, p.stat().st_mtime_ns) for p in files}


@pytest.fixture
def refusal(casino):
    """The one line that a command says, in a folder with some good files."""
    shutil.copy(SAMPLES / "records-v1.jsonl", "games.jsonl")
    shutil.copy(SAMPLES / "benchmark-v1/suite.toml", "suite.toml")

    def run(command):
        before = tree()
        status, out, said = casino(command)
        assert (status, out, len(said)) == (2, "", 1)
        assert tree() == before
        assert said[0].startswith("casino: error: ")
        assert len(said[0]) < 500
        return said[0]

    return run


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("command", "sample"), READERS)
def test_a_bad_file(refusal, command, sample, damage):
    path = Path("given").with_suffix(Path(sample).suffix)
    good = saved_model() if path.suffix == ".zip" else (SAMPLES / sample).read_bytes()
    DAMAGE[damage](path, good)
    assert path.name in refusal(command.format(path))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["config.toml", "checkpoints/step-000000000256.safetensors"])
def test_a_bad_file_in_a_run(refusal, name, damage):
    shutil.copytree(SAMPLES / "run-v1", "run")
    Path("run/checkpoints/step-000000000000.safetensors").unlink()
    Path("run", name).unlink()
    DAMAGE[damage](Path("run", name), (SAMPLES / "run-v1" / name).read_bytes())
    assert name.partition("s/")[0] in refusal("train --resume run")


@pytest.mark.parametrize("damage", sorted(DAMAGE.keys() - {"missing", "empty", "blank"}))
def test_bad_metrics_in_a_run(refusal, damage):
    shutil.copytree(SAMPLES / "run-v1", "run")
    Path("run/metrics.csv").unlink()
    DAMAGE[damage](Path("run/metrics.csv"), (SAMPLES / "run-v1/metrics.csv").read_bytes())
    assert "metrics.csv" in refusal("train --resume run")


def test_a_run_whose_lock_cannot_be_opened(refusal):
    shutil.copytree(SAMPLES / "run-v1", "run")
    Path("run/.lock").mkdir()
    assert ".lock" in refusal("train --resume run")


@pytest.mark.parametrize("damage", sorted(DAMAGE.keys() - {"missing"}))
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("tournament greedy random --out old", "settings.json"),
        ("benchmark --suite suite.toml --out old", "results.json"),
    ],
)
def test_a_bad_file_in_a_folder_of_results(refusal, command, name, damage):
    Path("old").mkdir()
    DAMAGE[damage](Path("old", name), (SAMPLES / "tournament-v1" / name).read_bytes())
    assert name in refusal(command)


@pytest.mark.parametrize(
    "command",
    [
        *TAKING_AN_AGENT,
        *(
            f"{command} {option}"
            for command in ("eval net net", "tournament net greedy", "exploit net", "train", PLAY)
            for option in ("--rules {}", "--switch {}=1", "--switch ties={}", "--{}")
        ),
        "train --algo {}",
        "train --device {}",
        "train --set {}=1",
        "train --resume {}",
        "benchmark --suite {}",
        "benchmark --suite quick --algo {}",
        "benchmark --suite quick --task {}",
        "benchmark --suite quick --device {}",
        "{}",
    ],
)
def test_an_unknown_name(refusal, command):
    assert "zebra" in refusal(command.format("zebra"))


@pytest.mark.parametrize(
    "command",
    [
        "eval greedy random --record runs/x",
        "eval greedy random --per-deal runs/x",
        "tournament greedy random",
        "tournament greedy random --out runs/x",
        "exploit greedy --rules finnish --out runs/x",
        "train",
        "train --out runs/x",
        "benchmark --suite suite.toml",
        "benchmark --suite suite.toml --out runs/x",
        PLAY,
        f"{PLAY} --save runs/x",
        "replay games.jsonl --html runs/x",
        "replay games.jsonl --csv runs/x",
        "replay games.jsonl --html page.html --png runs/x",
    ],
)
def test_an_unwritable_folder(refusal, command):
    Path("runs").touch()  # permissions would not stop root
    assert "runs/" in refusal(command)


@pytest.mark.parametrize(
    "command", ["stats {}", "eval {} greedy", "train --config {}", "eval --{}"]
)
def test_an_error_writes_control_codes_as_escapes(refusal, command):
    said = refusal(command.format("a\x1b[31m\x07.jsonl"))
    assert said.isprintable()
    assert r"\x1b[31m\x07" in said
