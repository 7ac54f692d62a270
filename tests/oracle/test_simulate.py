"""Replays simulated tables through the reference semantics, and tests what follows each row against that row."""

import collections
import math

import pytest
from scipy import stats

import network
import workloads


def hub(spokes, kind, bins):
    """One node that counts many coins: more than fit in the kernel's bytes."""
    flip = {"up": 0.5, "down": 0.5}
    states = {state: state for state in flip}
    coin = {"initial": flip, "states": states, "transitions": [{"from": s, "to": flip} for s in flip]}
    rows = [
        {"from": s, "on": on, "to": {"up": p, "down": 1 - p}} for s in flip for on, p in [("low", 0.1), ("high", 0.8)]
    ]
    centre = {**coin, "aggregate": {"kind": kind, "of": ["up"], "bins": bins}, "transitions": rows}
    nodes = {f"c{i}": {"template": "coin"} for i in range(spokes)}
    centres = {f"hub{i}": {"template": "centre", "inputs": list(nodes)} for i in range(3)}
    return {"templates": {"coin": coin, "centre": centre}, "nodes": nodes | centres}


def successors(model, runs):
    """How often each state followed each row, and each initial distribution."""
    counts, rows = collections.defaultdict(collections.Counter), {}
    for run in runs:
        outs = network.steps(run)
        for node in model["nodes"]:
            template, ear = network.template_of(model, node), network.Ear(model, node)
            to = network.initial(template)
            key = (id(template),)
            rows[key] = to
            for out in outs:
                [state] = [q for q in rows[key] if template["states"][q] == out[node]]
                counts[key][state] += 1
                on = ear.hear(out) + tuple(out[s] for s in ear.shared)
                key = (id(template), state, on)
                if key not in rows:
                    rows[key] = network.row(template, state, on)["to"]
    return [(rows[key], seen) for key, seen in counts.items()]


MODELS = {
    "social": (workloads.social(7), 400),
    "ring": (workloads.ring(5), 300),
    "herman": (workloads.herman(5), 100),
    "two blocks of entries": (workloads.driven(40), 1500),
    "states past a byte": (workloads.driven(90), 2000),
    "fraction past a byte": (hub(600, "fraction", "low < 0.5 <= high"), 12),
    "total past a byte": (hub(50, "total", "low < 300 <= high"), 60),
    "count that saturates": (hub(600, "count", "low < 200 <= high"), 6),
    **{f"mixed {seed}": (workloads.mixed(5, seed), 150) for seed in range(8)},
}


@pytest.mark.parametrize("name", MODELS)
def test_runs_follow_the_rows(ioanet, tmp_path, name):
    model, runs = MODELS[name]
    network.save(model, tmp_path / "model.toml")
    ioanet("simulate", tmp_path / "model.toml", "--runs", runs, "--steps", 25, "-o", tmp_path / "runs.csv")
    statistic = freedom = 0
    for to, seen in successors(model, network.read_observations(tmp_path / "runs.csv")):
        if seen.total() * min(to.values()) >= 3 and len(to) > 1:
            own = sum((seen[q] - seen.total() * p) ** 2 / (seen.total() * p) for q, p in to.items())
            assert stats.chi2.sf(own, len(to) - 1) > 1e-7
            statistic, freedom = statistic + own, freedom + len(to) - 1
    assert 1e-4 < stats.chi2.sf(statistic, freedom) < 1 - 1e-4


def test_lengths_are_geometric(ioanet, tmp_path):
    network.save(workloads.ring(2), tmp_path / "model.toml")
    made = ioanet("simulate", tmp_path / "model.toml", "--runs", 5000, "--mean-steps", 4, "-o", tmp_path / "runs.csv")
    lengths = collections.Counter(len(run["s1"]) for run in network.read_observations(tmp_path / "runs.csv"))
    assert (lengths.total(), sum(n * times for n, times in lengths.items())) == (5000, made["rows"])
    for n in range(1, 8):
        expected = 5000 * 0.25 * 0.75 ** (n - 1)
        assert abs(lengths[n] - expected) < 4 * math.sqrt(expected)
