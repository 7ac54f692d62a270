"""`learn`: against known templates, AALpy, and the figures of the paper."""

import itertools
import random
from pathlib import Path

import pytest
from aalpy.learning_algs import run_Alergia
from test_score import with_driver

import network
import workloads

SOCIAL = Path(__file__).parents[2] / "examples" / "social" / "model.toml"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def simulate(ioanet):
    """Writes truth.toml, its outline and edges, train.csv of the given shape, and test.csv."""

    def run(model, *shape):
        network.save(model, "truth.toml")
        network.save(network.unlearned(model), "outline.toml")
        edges = [f"{source},{name}\n" for name, node in model["nodes"].items() for source in node.get("inputs", [])]
        Path("edges.csv").write_text("".join(["source,target\n", *edges]))
        ioanet("simulate", "truth.toml", *shape, "-o", "train.csv")
        ioanet("simulate", "truth.toml", "--runs", 500, "--mean-steps", 20, "--seed", 1, "-o", "test.csv")

    return run


@pytest.fixture
def learn(ioanet):
    return lambda *options, **expected: ioanet("learn", "train.csv", "-o", "learned.toml", *options, **expected)


@pytest.fixture
def excess(ioanet):
    """The true model's score on fresh data, less the learned one's."""

    def score(path):
        return ioanet("score", path, "test.csv")["log_likelihood_per_step"]

    return lambda: score("truth.toml") - score("learned.toml")


def blank(share):
    rng, runs = random.Random(0), network.read_observations("train.csv")
    runs = [{node: ["" if rng.random() < share else it for it in run[node]] for node in run} for run in runs]
    network.write_observations(runs, "train.csv")


def test_the_search_finds_the_papers_users(simulate, learn, excess):
    simulate(network.load(SOCIAL), "--runs", 150, "--mean-steps", 20)
    learned = learn("--network", "outline.toml")
    assert {name: it["states"] for name, it in learned["templates"].items()} == {"sharer": 10, "reader": 5}
    assert learned["driver"] is None
    assert excess() < 0.01


def test_ample_data_gives_the_true_zeros(simulate, learn):
    simulate(network.load(SOCIAL), "--runs", 4000, "--mean-steps", 20)
    assert learn("--network", "outline.toml")["templates"]["reader"]["transitions"] == 28


def test_thin_data_gives_no_zeros(learn):
    network.write_observations([{"a": list("xxxyxxxx")}], "train.csv")
    learn()
    assert all(len(row["to"]) == 2 for row in network.load("learned.toml")["templates"]["node"]["transitions"])


@pytest.mark.parametrize("missing", [0, 0.05])
def test_the_search_learns_from_one_run(simulate, learn, excess, missing):
    simulate(workloads.driven(20, 1), "--steps", 20_000)
    blank(missing)
    assert learn("--network", "outline.toml")["templates"]["unit"]["states"] == 20
    assert excess() < 0.01


@pytest.mark.parametrize("share", ["all", "structure", "none"])
@pytest.mark.parametrize("method", ["search", "alergia"])
def test_a_tiny_table_with_gaps_is_possible_by_its_own_model(ioanet, learn, method, share):
    Path("edges.csv").write_text("source,target\na,b\nb,c\n")
    for seed in range(25):
        rng = random.Random(seed)
        run = {node: [*rng.choices(["x", "y", "z", ""], k=3 + seed), "x"] for node in "abc"}
        network.write_observations([run], "train.csv")
        learn("--edges", "edges.csv", "--method", method, "--share", share)
        assert ioanet("score", "learned.toml", "train.csv")["impossible_steps"] == [], seed


@pytest.mark.parametrize("method", ["search", "alergia"])
def test_a_step_that_only_a_gap_hides_is_not_ruled_out(ioanet, learn, method):
    """Each output has one successor, and no path through the gap leads to the output after it."""
    runs = [{"n": list("abc" * 100)}] * 20 + [{"n": ["a", *[""] * 11, "b"]}]
    network.write_observations(runs, "train.csv")
    assert learn("--method", method)["templates"]["node"]["transitions"] < 9
    assert ioanet("score", "learned.toml", "train.csv")["impossible"] == 0


def test_a_node_keeps_only_the_rows_for_its_number_of_sources(learn):
    network.write_observations([{"a": list("xyx"), "b": list("yyx"), "c": ["x", "", ""]}], "train.csv")
    Path("edges.csv").write_text("source,target\nb,a\na,b\na,c\nb,c\n")
    templates = learn("--edges", "edges.csv", "--aggregate", "none", "--share", "structure")["templates"]
    assert {len(row["on"]) for row in templates["c"]["rows"]} == {0}


def test_memory_that_shows_late_is_found(learn):
    """The output after a `go` depends on what came four steps earlier, and nothing between shows it."""
    rng = random.Random(0)
    run = [it for key in rng.choices("ab", k=300) for it in (key, "wait", "wait", "go", key * 2)]
    network.write_observations([{"n": run}], "train.csv")
    assert learn()["templates"]["node"]["states"] == 10


def test_one_state_is_split_among_hundreds_of_outputs(learn):
    """All is uniform, but `hub` leads to `end` whenever it follows one of ten outputs."""
    rng, run = random.Random(0), ["0"]
    while len(run) < 60_000:
        run += [str(rng.randrange(200))]
        if rng.random() < 0.1:
            run += ["hub", "end" if int(run[-1]) < 10 else str(rng.randrange(200))]
    network.write_observations([{"n": [f"o{it}" for it in run]}], "train.csv")
    assert learn()["templates"]["node"]["states"] == 203


def test_templates_that_would_not_fit_in_memory_are_refused(learn):
    rng = random.Random(0)
    network.write_observations([{f"n{i}": rng.choices("abcdef", k=5) for i in range(3000)}], "train.csv")
    options = ["--share", "structure", "--driver", "none", "--memory", "15MB"]
    assert "the learned templates needs at least" in learn(*options, status=3)


@pytest.mark.parametrize("epsilon", [0.01, 0.0001])
def test_alergia_agrees_with_aalpy(ioanet, simulate, epsilon):
    model = network.load(SOCIAL)
    simulate(model, "--runs", 1500, "--mean-steps", 10)
    sequences = network.sequences(model, network.read_observations("train.csv"), "reader")
    traces = [[first, *((on, output) for (on,), output in steps)] for first, *steps in sequences]
    peer = run_Alergia(traces, "mdp", eps=epsilon)
    expected = sorted(p for state in peer.states for row in state.transitions.values() for _, p in row)
    for separator in "/,":
        lines = [",".join([first, *map(separator.join, steps)]) for first, *steps in traces]
        Path("traces.txt").write_text("\n".join(lines))
        ioanet("learn", "traces.txt", "--traces", "--method", "alergia", "--epsilon", epsilon, "-o", "learned.toml")
        rows = network.load("learned.toml")["templates"]["node"]["transitions"]
        assert sorted(p for row in rows if row["seen"] for p in row["to"].values()) == pytest.approx(expected)


@pytest.mark.parametrize("epsilon", ["bic", "cv"])
def test_alergia_chooses_a_threshold(simulate, learn, excess, epsilon):
    simulate(network.load(SOCIAL), "--runs", 5000, "--mean-steps", 20)
    learn("--network", "outline.toml", "--method", "alergia", "--epsilon", epsilon)
    assert excess() < 0.03


def test_aggregates_are_chosen_and_can_be_repeated(simulate, learn):
    model = workloads.social(10)
    simulate(model, "--runs", 1000, "--mean-steps", 20)
    Path("nodes.csv").write_text(
        "node,template\n" + "".join(f"{n},{it['template']}\n" for n, it in model["nodes"].items())
    )
    wiring = ["--edges", "edges.csv", "--nodes", "nodes.csv"]
    chosen = learn(*wiring)["templates"]["sharer"]
    assert chosen["aggregate"] == "total share: none < 1 <= low < 3 <= high"
    assert learn(*wiring, "--aggregate", chosen["aggregate"])["templates"]["sharer"]["rows"] == chosen["rows"]


def test_a_driver_is_found(simulate, learn, excess):
    model = with_driver(workloads.ring(12), 0)
    simulate(model, "--runs", 100, "--steps", 100)
    assert learn("--edges", "edges.csv", "--share", "none")["driver"]["regimes"] in (2, 3, 4)
    with_regimes = excess()
    assert learn("--network", "outline.toml", "--driver", "none")["driver"] is None
    assert with_regimes < excess() / 2


@pytest.mark.parametrize("share", ["all", "structure", "none"])
def test_independent_nodes_get_no_driver(simulate, learn, share):
    simulate(workloads.ring(10), "--steps", 3000)
    assert learn("--edges", "edges.csv", "--share", share)["driver"] is None


def test_many_regimes_are_all_fitted(simulate, learn, excess):
    simulate(with_driver(workloads.ring(12), 0), "--runs", 100, "--steps", 100)
    learn("--network", "outline.toml", "--driver", "none")
    without = excess()
    assert learn("--network", "outline.toml", "--driver", 12)["driver"]["regimes"] == 12
    assert excess() < 0.7 * without


def test_a_shared_column_is_read_by_all(simulate, learn, excess):
    model = with_driver(workloads.ring(3), 0)
    del model["nodes"]["sky"]["hidden"]
    simulate(model, "--runs", 200, "--steps", 100)
    learn("--edges", "edges.csv", "--shared", "sky", "--share", "none")
    assert excess() < 0.005


def test_wiring_is_found_and_none_is_invented(simulate, learn):
    model = workloads.ring(12)
    model["templates"]["free"] = workloads.random_template(random.Random(3), 2, ["dry", "rain"], [()])
    model["nodes"]["s1"] = {"template": "free", "inputs": []}
    simulate(model, "--steps", 5000)
    learn("--find-inputs", 2, "--driver", "none")
    found = {name: node.get("inputs", []) for name, node in network.load("learned.toml")["nodes"].items()}
    assert found == {name: node["inputs"] for name, node in model["nodes"].items()}


def test_a_fold_is_the_score_of_a_model_learned_without_it(ioanet, simulate, learn):
    simulate(workloads.ring(4), "--runs", 10, "--steps", 50)
    options = ["--edges", "edges.csv", "--method", "alergia"]
    folds, runs = learn(*options, "--folds", 3)["held_out"]["folds"], network.read_observations("train.csv")
    network.write_observations(runs[:3] + runs[6:], "train.csv")
    learn(*options)
    assert folds[1] == pytest.approx(network.score(network.load("learned.toml"), runs[3:6]), abs=1e-9)


def test_threads_do_not_change_the_file(simulate, learn):
    simulate(with_driver(workloads.ring(6), 0), "--runs", 20, "--steps", 100)
    blank(0.03)
    files = set()
    for threads in (1, 3):
        learn("--edges", "edges.csv", "--share", "structure", "--threads", threads)
        files.add(Path("learned.toml").read_text())
    assert len(files) == 1


MIXES = itertools.product(["search", "alergia"], ["all", "structure", "none"], ["auto", "2"], ["auto", "none"])


@pytest.mark.parametrize(("seed", "mix"), list(enumerate(MIXES)))
def test_every_mix_of_options_gives_a_model_that_loads(ioanet, simulate, learn, seed, mix):
    simulate(workloads.mixed(5, seed), "--runs", [2, 30][seed % 2], "--steps", [4, 25, 60][seed % 3])
    blank(0.15 * (seed % 5 < 2))
    flags = itertools.chain(*zip(["--method", "--share", "--driver", "--aggregate"], mix, strict=True))
    learn(*(["--edges", "edges.csv"] if seed % 7 else ["--network", "outline.toml"]), "--folds", 3, *flags)
    expected = network.score(network.load("learned.toml"), network.read_observations("test.csv")[:20])
    network.write_observations(network.read_observations("test.csv")[:20], "test.csv")
    assert ioanet("score", "learned.toml", "test.csv")["log_likelihood_per_step"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--epsilon", "0.1"], "--method alergia"),
        (["--method", "alergia", "--epsilon", "0"], "out of range"),
        (["--folds", "1"], "at least 2"),
        (["--shared", "aa"], 'did you mean "a"'),
        (["--aggregate", "count z: no < 1 <= yes"], 'no output "z"'),
        (["--traces"], "no output after it"),
    ],
)
def test_bad_options_are_refused(learn, options, message):
    network.write_observations([{"a": list("xyx"), "b": list("yyx")}], "train.csv")
    assert message in learn(*options, status=2)
    assert not Path("learned.toml").exists()


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ("--method alergia", -0.630, -0.626),
        ("--method alergia --share structure", -0.625, -0.621),
        ("--method alergia --share none", -0.624, -0.620),
        ("", -0.592, 0),
        ("--share structure", -0.575, 0),
    ],
)
def test_held_out_rainfall(ioanet, data, options, least, most):
    table = [data / "ceara" / "observations.csv", "--edges", data / "ceara" / "edges.csv", "--bins", "dry <= 0 < rain"]
    learned = ioanet("learn", *table, *options.split(), "--folds", 4, "-o", "learned.toml")
    assert least <= learned["held_out"]["mean"] <= most
