"""`score` and replay, against the reference and against sums over the missing cells."""

import itertools
import math
import random

import pytest

import network
import workloads


def with_driver(model, seed):
    """The model with three regimes, each of which reweights every row."""
    rng, regimes = random.Random(seed), ["x", "y", "z"]

    def reweighted(targets):
        weights = {target: rng.uniform(0.1, 1) for target in targets}
        return {target: weight / sum(weights.values()) for target, weight in weights.items()}

    for template in model["templates"].values():
        template["shared"] = ["sky"]
        template["transitions"] = [
            {**row, "on": [*network.symbol(row.get("on", [])), regime], "to": reweighted(row["to"])}
            for row, regime in itertools.product(template["transitions"], regimes)
        ]
    rows = [{"from": regime, "to": reweighted(regimes)} for regime in regimes]
    model["templates"]["sky"] = {"initial": reweighted(regimes), "states": {z: z for z in regimes}, "transitions": rows}
    model["nodes"]["sky"] = {"template": "sky", "hidden": True}
    return model


def score(ioanet, folder, model, runs):
    network.save(model, folder / "model.toml")
    network.write_observations(runs, folder / "runs.csv")
    return ioanet("score", folder / "model.toml", folder / "runs.csv")


@pytest.mark.parametrize("driver", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_the_reference(ioanet, tmp_path, seed, driver):
    model = with_driver(workloads.mixed(4, seed), seed) if driver else workloads.mixed(4, seed)
    runs = network.simulate(model, [1, 2, 30, 60], seed)
    clean = score(ioanet, tmp_path, model, runs)
    assert clean["log_likelihood_per_step"] == pytest.approx(network.score(model, runs), abs=1e-9)
    # Random outputs in one column make steps that the model calls impossible.
    runs[2]["n1"] = random.Random(seed).choices("ab", k=30)
    result = score(ioanet, tmp_path, model, runs)
    assert result["log_likelihood_per_step"] == pytest.approx(network.score(model, runs), abs=1e-9)
    by_node = sum(node["log_likelihood_per_step"] * node["cells"] for node in result["nodes"])
    assert by_node == pytest.approx(result["log_likelihood"], abs=1e-9)


@pytest.mark.parametrize("driver", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_stretches_of_complete_rows_score_as_single_rows_do(ioanet, tmp_path, seed, driver):
    """With one more node, which is never seen, no row is complete."""
    model = with_driver(workloads.mixed(4, seed), seed) if driver else workloads.mixed(4, seed)
    runs = network.simulate(model, [3, 1, 2500, 2, 7], seed)
    runs[2]["n2"][700:703] = [""] * 3
    runs[2]["n1"][2000:2040] = random.Random(seed).choices("abz", k=40)
    runs[4]["n3"][0] = "z"
    whole = score(ioanet, tmp_path, model, runs)
    rows = [{"from": "s", "to": "s"}]
    model["templates"]["idle"] = {"initial": "s", "states": {"s": "s"}, "transitions": rows}
    model["nodes"]["unseen"] = {"template": "idle"}
    by_row = score(ioanet, tmp_path, model, [run | {"unseen": [""] * len(run["n1"])} for run in runs])
    means = [
        [node["log_likelihood_per_step"] for node in result["nodes"] if node["cells"]] for result in (whole, by_row)
    ]
    assert means[0] == pytest.approx(means[1], abs=1e-11)
    assert (whole["impossible"], whole["impossible_steps"]) == (by_row["impossible"], by_row["impossible_steps"])


@pytest.mark.parametrize("seed", range(5))
def test_missing_outputs_are_summed_out(ioanet, tmp_path, seed):
    """Nothing reads the unit, so the sum over its missing outputs is exact."""
    model = workloads.driven(8, seed, outputs=3)
    [run] = network.simulate(model, [12], seed)
    holes, likelihood = [0, 4, 5, 9], 0
    for filling in itertools.product(["o0", "o1", "o2"], repeat=len(holes)):
        unit = [dict(zip(holes, filling, strict=True)).get(t, output) for t, output in enumerate(run["unit"])]
        likelihood += math.exp(24 * network.score(model, [{**run, "unit": unit}], floor=1e-200))
    run["unit"] = ["" if t in holes else output for t, output in enumerate(run["unit"])]
    result = score(ioanet, tmp_path, model, [run])
    assert result["cells"] == 20
    assert result["log_likelihood"] == pytest.approx(math.log(likelihood), abs=1e-9)


COIN = {
    "initial": {"h": 0.3, "t": 0.7},
    "states": {"h": "h", "t": "t"},
    "transitions": [{"from": state, "to": {"h": 0.3, "t": 0.7}} for state in "ht"],
}
ALARM = {
    "aggregate": {"kind": "total", "of": ["h"], "bins": "few < 2 <= many"},
    "initial": "off",
    "states": {"off": "off", "on": "on"},
    "transitions": [
        {"from": "off", "on": "few", "to": "off"},
        {"from": "off", "on": "many", "to": {"off": 0.5, "on": 0.5}},
        {"from": "on", "to": "on"},
    ],
}
WATCHED = {
    "templates": {"coin": COIN, "alarm": ALARM},
    "nodes": {"c": {"template": "coin"}, "a": {"template": "alarm", "inputs": ["c"]}},
}


def test_a_missing_source_gives_its_predicted_outputs(ioanet, tmp_path):
    result = score(ioanet, tmp_path, WATCHED, [{"c": ["h", "", "t", "t"], "a": ["off", "off", "off", "on"]}])
    assert result["log_likelihood"] == pytest.approx(math.log(0.3 * 0.7 * 0.7 * (0.3 * 0.5)))


def test_replay_carries_uncertain_totals(ioanet, tmp_path):
    score(ioanet, tmp_path, WATCHED, [{"c": ["h", "", "t"], "a": ["off", "off", "off"]}])
    [result] = ioanet("check", tmp_path / "model.toml", "P=? [ X a=on ]", "--from", tmp_path / "runs.csv")["results"]
    assert result["value"] == pytest.approx(0.3 * 0.5, abs=0.02 if result["engine"] == "simulate" else 1e-9)


def test_impossible_steps_are_listed(ioanet, tmp_path):
    result = score(ioanet, tmp_path, WATCHED, [{"c": ["t", "t", "t"], "a": ["off", "on", "on"]}])
    assert result["impossible_steps"] == [{"run": "0", "step": 1, "node": "a", "output": "on"}]
    assert result["log_likelihood"] == pytest.approx(math.log(0.7**3 * 1e-5))
