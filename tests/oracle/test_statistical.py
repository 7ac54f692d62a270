"""The statistical engine's intervals against known values: how often they cover, and how wide they are.

IOANET_CASES sets the number of cases of each kind; the documented figures come from 1000.
"""

import math
import os
import random

import pytest
from scipy import stats

import network
import workloads

CASES = int(os.environ.get("IOANET_CASES", "200"))


def assert_covers(results, values, level):
    """The share of intervals that hold their value is `level` or more, but for sampling noise."""
    covered = sum(result["lower"] <= value <= result["upper"] for result, value in zip(results, values, strict=True))
    print(f"{covered} of {len(values)} covered")
    assert stats.binom.cdf(covered, len(values), level) > 0.005


def formula(rng, nodes, depth):
    if depth == 0:
        return rng.choice([f"n{rng.randint(1, nodes)}={rng.choice('ab')}", f"count(b)>={rng.randint(1, nodes)}"])
    a, b = (f"({formula(rng, nodes, rng.choice([0, depth - 1]))})" for _ in "ab")
    k = rng.randint(1, 6)
    bound = rng.choice([f"<={k}", f"[{k},{k + rng.randint(0, 4)}]"])
    shapes = [f"X^{k} {a}", f"F{bound} {a}", f"G{bound} {a}", f"!{a}", f"{a} & {b}", f"{a} | {b}", f"{a} <=> {b}"]
    return rng.choice(shapes + [f"{a} {operator}{bound} {b}" for operator in "UWR"])


def cases(ioanet, path, conditional):
    """Yields the seed of a network, saved at `path`, and some properties with their exact values strictly inside."""
    for seed in range(10**6):
        rng = random.Random(seed)
        network.save(workloads.mixed(4, seed), path)
        formulas = [f"X ({formula(rng, 4, 3)})" for _ in range(30)]
        results = ioanet("check", path, *(f"P=? [ {it} ]" for it in formulas), "--engine", "exact")["results"]
        if conditional:
            useful = [it for it, result in zip(formulas, results) if 0.02 < result["value"] < 0.999] or ["true"]
            properties = [f"P=? [ {rng.choice(useful)} || {given} ]" for given in useful]
            results = ioanet("check", path, *properties, "--engine", "exact")["results"]
        if inside := [result for result in results if 1e-6 < result["value"] < 1 - 1e-6][:4]:
            yield seed, inside


@pytest.mark.parametrize("conditional", [False, True])
def test_intervals_cover_exact_values(ioanet, tmp_path, conditional):
    simulated, values, path = [], [], tmp_path / "model.toml"
    for seed, exact in cases(ioanet, path, conditional):
        properties = [result["property"] for result in exact]
        simulated += ioanet("check", path, *properties, "--engine", "simulate", "--seed", seed)["results"]
        values += [result["value"] for result in exact]
        if len(values) >= CASES:
            break
    assert_covers(simulated, values, 0.95)
    for result, value in zip(simulated, values):
        assert result["value"] - 0.01 <= result["lower"] <= result["value"] <= result["upper"] <= result["value"] + 0.01
        assert abs(result["value"] - value) < 0.025, result


def coins(count, stay, rise):
    """Independent nodes, each `up` at step t with the probability that the second result gives."""
    rows = [
        {"from": "up", "to": {"up": stay, "down": 1 - stay}},
        {"from": "down", "to": {"up": rise, "down": 1 - rise}},
    ]
    coin = {"initial": "down", "states": {"up": "up", "down": "down"}, "transitions": rows}
    model = {"templates": {"coin": coin}, "nodes": {f"c{i}": {"template": "coin"} for i in range(count)}}
    return model, lambda t: rise * (1 - (stay - rise) ** t) / (1 - stay + rise)


def rare_case(ioanet, path, seed):
    """A property with a probability between about 1e-12 and 1e-6, and that probability."""
    rng = random.Random(seed)
    if seed % 2:
        count, steps = rng.randint(20, 60), rng.randint(1, 6)
        model, up = coins(count, rng.uniform(0.2, 0.6), rng.uniform(0.1, 0.3))
        least = int(stats.binom.isf(1e-9, count, up(steps)))
        network.save(model, path)
        return f"P=? [ X^{steps} count(up)>={least} ]", stats.binom.sf(least - 1, count, up(steps))
    model = workloads.ring(10, seed)
    for row in (row for template in model["templates"].values() for row in template["transitions"]):
        (wet, p), _ = row["to"].items()
        row["to"] = {wet: 0.4 * p, "dry": 1 - 0.4 * p}
    network.save(model, path)
    text = f"P=? [ F<={rng.randint(3, 10)} count(rain)>=10 ]"
    return text, ioanet("check", path, text, "--engine", "exact")["results"][0]["value"]


def test_rare_events_are_covered(ioanet, tmp_path):
    simulated, values, path = [], [], tmp_path / "model.toml"
    for seed in range(CASES if CASES > 200 else 16):
        text, value = rare_case(ioanet, path, seed)
        simulated += ioanet("check", path, text, "--engine=simulate", "--relative-error=0.2", "--seed", seed)["results"]
        values.append(value)
    assert_covers(simulated, values, 0.9)
    for result, value in zip(simulated, values):
        assert result["approximate"]
        assert 0.8 * result["value"] <= result["lower"] < result["upper"] <= 1.2 * result["value"]
        assert abs(math.log(result["value"] / value)) < 0.5


def test_a_rare_condition_is_reached_by_splitting(ioanet, tmp_path):
    model, up = coins(30, 0.5, 0.2)
    network.save(model, tmp_path / "model.toml")
    text = "P=? [ X^2 count(up)>=25 || X^2 count(up)>=24 ]"
    [result] = ioanet("check", tmp_path / "model.toml", text, "--engine=simulate", "--relative-error=0.2")["results"]
    assert result["value"] == pytest.approx(stats.binom.sf(24, 30, up(2)) / stats.binom.sf(23, 30, up(2)), rel=0.3)


def test_thresholds_near_the_value_are_seldom_decided_wrongly(ioanet, tmp_path):
    network.save(coins(1, 0.5, 0.3)[0], tmp_path / "model.toml")
    properties = [f"P>={level} [ X c0=up ]" for level in (0.2, 0.29, 0.31, 0.4)]
    outcomes = [
        ioanet("check", tmp_path / "model.toml", *properties, "--engine=simulate", "--seed", seed, status=1)["results"]
        for seed in range(40)
    ]
    assert sum([result["holds"] for result in results] == [True, True, False, False] for results in outcomes) >= 38
    assert all(results[0]["runs"] < 2000 for results in outcomes)
