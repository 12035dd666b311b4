"""Any network on either encoding, in every algorithm; and starting from one."""

import itertools
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from casino_agents import evaluate, exploitability, load
from casino_agents.networks import NetworkAgent
from casino_agents.training import (
    MoveScorer,
    MoveScoringPolicy,
    SelfPlayPPO,
    SelfPlayVecEnv,
    TrainConfig,
    resume,
    train,
)
from casino_agents.training.learner import Trainee
from casino_agents.training.networks.cards import Cards, picked_values, reaching_values
from casino_agents.training.networks.deals import Deals
from casino_agents.training.networks.modules import CheckedModule
from casino_env import BatchEnv, CasinoError, Game, Rules, States, read_records
from tests.helpers import ROOT, run_python

PLAIN = "tests.agents.users_networks:Plain"
SHORT = {"steps": 200, "evaluations": 2, "evaluation_rounds": 2, "minibatch": 16}
TINY = {
    "ppo": {"games": 8, "rollout": 8},
    "mmd": {"games": 8, "rollout": 8},
    "dqn": {"games": 16, "buffer_size": 256, "learning_starts": 32, "target_update": 64},
    "dmc": {"games": 1, "rollout": 32},
    "clone": {"rollout": 64},
    "expert": {"games": 1},
}
NETWORKS = [
    {"network": "rows", "actions": "menu"},
    {"network": "cards", "actions": "steps", "network_options": {"width": 8}},
    {"network": "cards", "actions": "steps", "network_options": {"width": 8}, "history": "deal"},
    {"network": PLAIN, "actions": "steps"},
    {"network": PLAIN, "actions": "steps", "history": "round"},
    {"network": PLAIN, "actions": "menu", "network_options": {"fault": "column"}},
    {"network": PLAIN, "actions": "menu", "history": "deal"},
    {"network": "deals", "network_options": {"widths": [8, 8, 8], "depths": [1, 0, 1]}},
]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    """A file of `counter` against `greedy`, in `classic`."""
    file = tmp_path_factory.mktemp("records") / "games.jsonl"
    evaluate("counter", "greedy", "classic", rounds=3, record=file)
    return file


def tiny(algo, **settings):
    return TrainConfig(algo=algo, **SHORT | TINY[algo] | settings)


def moves_of(agent, rules):
    states = States.from_seeds(range(24), rules)
    for _ in range(11):
        states.play("greedy")
    return list(states.options(agent).moves)


def combinations():
    """All of them, of which one is quick."""
    for algo, (column, network) in itertools.product(TINY, enumerate(NETWORKS)):
        if algo == "expert" and (network.get("actions") == "steps" or network["network"] == "rows"):
            continue
        marks = () if (algo, column) == ("ppo", 1) else pytest.mark.slow
        yield pytest.param(algo, network, marks=marks, id=f"{algo}-{column}")


@pytest.mark.parametrize(("algo", "network"), list(combinations()))
def test_all_that_go_together_train_resume_after_a_kill_and_load(algo, network, games, tmp_path):
    config = tiny(algo, rules="classic", **network, **{"records": games} if algo == "clone" else {})
    killed = tmp_path / "killed"

    def copy_when_half_done(steps, _):  # what a kill after that update would leave
        if steps >= 100 and not killed.exists():
            shutil.copytree(tmp_path / "run", killed)

    whole = train(config, tmp_path / "run", callback=copy_when_half_done)
    first, checkpoint = sorted((killed / "checkpoints").iterdir())[:2]
    assert (resume(killed, allow_pickle=True).steps >= 200, whole.interrupted) == (True, False)
    agents = [load(each, allow_pickle=True) for each in (first, checkpoint, killed, whole.folder)]
    weights = [np.concatenate([w.ravel() for w in a.network.weights.values()]) for a in agents]
    assert all((one != other).any() for one, other in itertools.pairwise(weights))
    if algo != "mmd":  # which draws its moves
        played = evaluate(agents[-1], "greedy", "classic", rounds=2, seed=1_000_003)
        assert played.margin == whole.margins["greedy"]


def test_a_budget_counts_whole_moves():
    trainee = Trainee(tiny("ppo", network="cards", rollout=24))
    trainee.update()
    (batch,) = trainee._learner.games._parts
    assert trainee.steps == sum(len(batch.game(game).history) for game in range(8)) < 8 * 24


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"actions": "steps"}, "rows needs"),
        ({"history": "deal"}, "rows needs"),
        ({"network_options": {"width": 3}}, "unexpected keyword argument 'width'"),
        ({"network_options": {"layers": [3]}}, "layers is a setting of its own"),
        ({"algo": "dmc", "network_options": {"value_layers": [3]}}, "unused by dmc"),
        ({"network": "cards", "actions": "menu"}, 'cards needs actions = "steps"'),
        ({"network": "cards", "layers": [8]}, "layers is for the network rows"),
        ({"network": "cards", "menu_size": 16}, "menu_size is for"),
        ({"network": "cards", "teacher_share": 0.5}, "teacher"),
        ({"network": "cards", "network_options": {"widht": 3}}, "widht"),
        ({"network": "crads"}, "did you mean 'cards'"),
        ({"network": "tests.agents.users_agents:Dice"}, "not a class of torch.nn.Module"),
        ({"network": PLAIN, "network_options": {"width": None}}, "may hold only"),
        ({"network": PLAIN, "history": "match"}, "unknown history"),
        ({"algo": "nfsp", "network": "cards"}, "unknown nfsp setting 'network'"),
        ({"algo": "clone"}, "set records"),
        ({"algo": "expert", "network": PLAIN, "actions": "steps"}, 'needs actions = "menu"'),
        ({"algo": "expert", "players": 3}, "expert needs players = 2"),
        ({"algo": "expert", "opponent": "greedy"}, "expert needs opponent = self"),
        ({"algo": "expert", "reward": "win"}, "expert needs reward = margin"),
        ({"algo": "expert", "breadth": 1}, "breadth must be from 2"),
        ({"algo": "expert", "switches": {"table_size": 3}}, "leave one undealt"),
        ({"network": "deals", "players": 3}, "deals needs two players"),
        ({"network": "deals", "network_options": {"widths": [8]}}, "widths must be 3 numbers"),
        ({"init": "greedy"}, "no network to start from"),
        *(
            ({"network": PLAIN, "network_options": {"fault": fault}}, cause)
            for fault, cause in {
                "alone": r"must give \(scores, values\)",
                "wide": r"shapes \(3, 32\) and \(3,\), not \[\(3, 33\)",
                "swapped": "must give",
                "integers": "torch.int64",
                "nan": "not finite",
                "detached": "cannot learn",
                "hopeless": "every legal action below",
                "idle": "never calls the lazy layer of idle.weight",
                "complex": "phase cannot be stored",
                "raises": "failed: ZeroDivisionError",
            }.items()
        ),
    ],
    ids=str,
)
def test_what_does_not_go_together_is_refused_with_the_settings(settings, cause):
    with pytest.raises(CasinoError, match=cause):
        TrainConfig(**settings)


@pytest.mark.parametrize("network", ["Lazy", "Halved"])
@pytest.mark.parametrize(
    "algo", [a if a == "dmc" else pytest.param(a, marks=pytest.mark.slow) for a in TINY]
)
def test_lazy_and_bfloat16_layers_train_resume_and_load(algo, network, games, tmp_path):
    own = {"records": games} if algo == "clone" else {}
    name = f"tests.agents.users_networks:{network}"
    config = tiny(algo, rules="classic", network=name, actions="menu", evaluations=1, **own)
    first = load(train(config.replace(steps=100), tmp_path).folder, allow_pickle=True)
    run = resume(tmp_path, steps=400, allow_pickle=True)
    last = load(tmp_path, allow_pickle=True)
    assert (first.network.weights["layer.weight"] != last.network.weights["layer.weight"]).any()
    played = evaluate(last, "greedy", "classic", rounds=2, seed=1_000_003)
    assert algo == "mmd" or played.margin == run.margins["greedy"]  # mmd draws its moves


MODULES = {
    "rows": ({"actions": "menu"}, MoveScorer),
    "cards": ({"actions": "steps"}, Cards),
    "deals": ({"actions": "menu", "history": "deal"}, Deals),
    "own": ({"actions": "menu"}, lambda encoding: CheckedModule(PLAIN, encoding, {})),
}


@pytest.mark.parametrize("network", MODULES)
def test_a_module_refuses_another_layout_another_game_and_unequal_lengths(network):
    arguments, make = MODULES[network]

    def batch(rules):
        return [torch.as_tensor(each) for each in BatchEnv(4, rules, **arguments).reset(0)[:2]]

    module = make(BatchEnv(1, "scopa", **arguments).encoding)
    observations, masks = batch("scopa")
    module(observations, masks)
    for wrong, cause in (
        (batch("finnish"), "their shape is"),
        (batch("escoba"), "that of other rules"),
        ((observations[0], masks[0]), "their shape is"),
        ((observations, masks[:2]), "need masks of shape"),
        ((observations, masks[:, :-1]), "need masks of shape"),
    ):
        with pytest.raises(CasinoError, match=cause):
            module(*wrong)


def test_a_scorer_tells_apart_games_of_one_layout():
    scorer = MoveScorer(BatchEnv(1, "classic", actions="menu").encoding)
    with pytest.raises(CasinoError, match="of another game"):
        scorer(BatchEnv(8, "spade", actions="menu").reset(0).observation)


def test_clone_resumes_only_on_the_records_that_it_began_with(games, tmp_path):
    records = Path(shutil.copy(games, tmp_path))
    run = train(tiny("clone", rules="classic", records=records, steps=64), tmp_path / "run").folder
    lines = records.read_text().splitlines(keepends=True)
    records.write_text("".join(lines[1:]))
    with pytest.raises(CasinoError, match=r"games\.jsonl has changed"):
        resume(run, steps=128)
    records.write_text("".join(lines), newline="\r\n")
    assert resume(run, steps=128).steps == 128


@pytest.fixture(scope="module")
def users_run(tmp_path_factory):
    config = tiny("ppo", rules="mini", network=PLAIN, actions="steps", evaluations=1)
    return train(config, tmp_path_factory.mktemp("run")).folder


def test_a_users_network_needs_the_flag_and_warns_of_other_rules(users_run):
    with pytest.raises(CasinoError, match="--allow-pickle"):
        load(users_run)
    agent = load(users_run, allow_pickle=True)
    with pytest.warns(UserWarning, match="trained on mini, not finnish"):
        agent.choose(Game(Rules(), 0).view(0))
    with pytest.raises(CasinoError, match="cannot read the observations of classic"):
        agent.choose(Game(Rules.preset("classic"), 0).view(0))


@pytest.mark.parametrize(
    "command",
    [
        "exploit {run}:sample=true",
        "train --rules mini --opponent {run} --steps 1 --set games=2 --set evaluation_rounds=2",
        pytest.param("train --rules mini --init {run} --steps 1", marks=pytest.mark.slow),
        pytest.param("exploit {run} --steps 1 --rounds 2 --init {run}", marks=pytest.mark.slow),
        pytest.param("eval {run} greedy --rules mini --workers 2", marks=pytest.mark.slow),
        pytest.param("benchmark --suite suite.toml --workers 1", marks=pytest.mark.slow),
    ],
)
def test_the_flag_that_its_error_recommends_works_everywhere(command, users_run, casino, tmp_path):
    (tmp_path / "suite.toml").write_text(
        f"seeds = 1\nevaluations = 1\nevaluation_rounds = 2\n[tasks.a]\nrules = 'mini'\nsteps = 8\n"
        f"opponent = '{users_run}'\njudge = '{users_run}'\n[algorithms.dmc]\nnetwork = '{PLAIN}'"
    )
    status, _, errors = casino(command := command.format(run=users_run))
    assert (status, "--allow-pickle" in errors[-1]) == (2, True)
    assert casino(f"{command} --allow-pickle")[0] == 0


@pytest.mark.parametrize("rules", [Rules(), Rules.preset("classic", players=4)])
def test_cards_scores_alike_in_numpy_and_in_torch(rules):
    batch = BatchEnv(32, rules, history="deal")
    module, step = CheckedModule("cards", batch.encoding, {}), batch.reset(0)
    for _ in range(40):
        step = batch.step(batch.sample_actions())
    legal = step.action_mask != 0
    scores = module.to_network().legal_scores(step.observation, legal)
    assert scores == pytest.approx(module(*step[:2])[0].detach().numpy()[legal], abs=1e-6)


@pytest.mark.slow
def test_stored_policies_of_version_1_play_and_cards_needs_no_torch():
    samples = ROOT / "tests/samples"
    code = (
        "import sys, casino_agents as c;"
        f"agent = c.load(r'{samples}/cards-policy-v1.safetensors');"
        "print(c.evaluate(agent, 'random', rounds=40).margin.low);"
        "print('torch' in sys.modules)"
    )
    low, has_torch = run_python("-c", code).stdout.split()
    assert (float(low) > 3, has_torch) == (True, "False")
    own = load(samples / "module-policy-v1.safetensors", allow_pickle=True)
    assert exploitability(own, "mini").exploitability == pytest.approx(1.9833, abs=1e-4)


def test_the_side_tasks_labels_are_what_the_rules_allow():
    rng, adds_up = np.random.default_rng(0), np.arange(1, 17) <= 10
    for _ in range(60):
        ranks = rng.choice(13, rng.integers(1, 5), replace=True)
        table = [
            f"{'A23456789TJQK'[r]}{'HDCS'[list(ranks[:i]).count(r)]}" for i, r in enumerate(ranks)
        ]
        counts = np.bincount(ranks, minlength=16)[None].astype(np.int32)
        captures, clears = reaching_values(counts, adds_up)[0]
        for rank in (r for r in range(13) if counts[0, r] < 4):
            card = f"{'A23456789TJQK'[rank]}S"
            spare = next(c for c in ("KS", "QS") if c != card and c not in table)
            game = Game.from_position(Rules.preset("classic"), [card, spare], " ".join(table))
            takes = [move.table_cards for move in game.legal_moves() if move.table_cards]
            assert captures[rank] == bool(takes)
            assert (
                clears[rank] == any(len(cards) == len(table) for cards in takes) or len(table) > 2
            )
            picked = picked_values(counts, np.array([rank + 1]), adds_up)[0]
            assert set(np.flatnonzero(picked)) == {c // 4 for cards in takes for c in cards}


def test_any_loss_on_cards_also_trains_its_side_task():
    batch = BatchEnv(16)
    seen = [torch.as_tensor(each) for each in batch.reset(0)[:2]]
    for weight in (0, 1):
        network = Cards(batch.encoding, side_weight=weight)
        (0 * network(*seen)[0].sum()).backward()
        assert network["reacher_out"].weight.grad.any() == bool(weight)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "most"),
    [({"algo": "mmd", "steps": 500_000}, 0.45), ({"network": "cards", "steps": 200_000}, 0.9)],
)
def test_cards_learns_mini_and_mmd_nears_its_equilibrium(settings, most, tmp_path):
    """``random`` has 2.34 and ``greedy`` 0.63. By its seed, such a run of mmd gets 0.1 to 0.35."""
    config = TrainConfig(rules="mini", evaluations=1, evaluation_rounds=2, **settings)
    assert exploitability(train(config, tmp_path).folder, "mini").exploitability < most


@pytest.mark.parametrize("algo", [algo for algo in TINY if algo != "expert"])  # it refuses rows
def test_a_run_from_net_plays_as_net_at_step_0(algo, games):
    own = {"records": games} if algo == "clone" else {}
    network = Trainee(tiny(algo, rules="classic", init="net", **own)).network()
    assert network._settings()["layers"] == (128, 64)
    start = NetworkAgent(network)
    assert moves_of(start, "classic") == moves_of("net", "classic")


def test_a_run_from_cards_takes_its_settings_and_resumes_without_it(tmp_path):
    source = shutil.copy(ROOT / "tests/samples/cards-policy-v1.safetensors", tmp_path / "source")
    run = train(tiny("ppo", init=source, steps=0), tmp_path / "run").folder
    assert moves_of(run, "finnish") == moves_of(source, "finnish")
    with pytest.raises(CasinoError, match="start from has network = 'cards', not 'rows'"):
        Trainee(tiny("ppo", init=source, network="rows"))
    source.unlink()
    assert resume(run, steps=1).steps > 0


def test_the_scorer_and_the_policy_start_from_a_network():
    env = SelfPlayVecEnv(2, "classic", actions="menu")
    scorer = MoveScorer(env.encoding, (128, 64)).start_from("net")
    model = SelfPlayPPO(MoveScoringPolicy, env, policy_kwargs={"net_arch": [128, 64]})
    from_policy = type(scorer.agent())(model.policy.start_from("net").to_network(env.encoding))
    expected = moves_of("net", "classic")
    assert moves_of(scorer.agent(), "classic") == moves_of(from_policy, "classic") == expected
    with pytest.raises(CasinoError, match=r"has layers = \(128, 64\), not \(96, 48\)"):
        MoveScorer(env.encoding).start_from("net")


@pytest.mark.slow
@pytest.mark.parametrize("network", ["rows", "cards"])
def test_clone_learns_the_moves_of_the_player_that_it_is_given(network, games):
    settings = {"rules": "classic", "records": games, "player": "greedy", "network": network}
    trainee = Trainee(tiny("clone", **settings, steps=3000, rollout=512, minibatch=64))
    while trainee.steps < 3000:
        trainee.update()
    agent, agreed = trainee.player(), {"greedy": [], "counter": []}
    for record in read_records(games):
        game = record.start()
        for move in record.moves:
            agreed[record.agents[game.to_move]].append(
                agent.choose(game.view(game.to_move)) == move
            )
            game.play(move)
    assert np.mean(agreed["greedy"]) > 0.75 > np.mean(agreed["counter"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "game 1 of .* is of classic"),
        ({"rules": "classic", "player": "net"}, "only by.*greedy"),
    ],
)
def test_clone_refuses_records_that_it_cannot_use(settings, cause, games):
    with pytest.raises(CasinoError, match=cause):
        Trainee(tiny("clone", records=games, **settings))


def test_the_manuals_network_is_short_and_trains(tmp_path, monkeypatch):
    page = (ROOT / "docs/networks.md").read_text(encoding="utf-8")
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    assert len(code.splitlines()) < 30
    (tmp_path / "my_network.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    assert Trainee(tiny("ppo", network="my_network:Perceptron", actions="steps")).update()["loss"]


@pytest.mark.parametrize("layers", [[4] * 9, [4100]], ids=["deep", "wide"])
def test_a_scorer_may_have_many_layers_or_a_wide_one(layers):
    batch = BatchEnv(3, actions="menu")
    observations, masks, *_ = batch.reset(0)
    actions = MoveScorer(batch.encoding, layers).agent().act_batch(observations, masks)
    assert masks[np.arange(3), actions].all()
