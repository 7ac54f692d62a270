"""Forecasts, influence, uncertainty and tests against data, beside independent answers."""

import itertools
import os
import statistics
from pathlib import Path

import pytest
from scipy import stats

import network
import workloads

RAINFALL = Path(__file__).parents[2] / "examples" / "rainfall" / "model.toml"


def keyed(entries, *keys):
    return {tuple(entry[key] for key in keys): entry for entry in entries}


def test_influence_gives_the_papers_table(ioanet):
    found = ioanet("influence", RAINFALL, "--output", "rain", "--steps", "1:5")["influence"]
    found = keyed(found, "source", "target", "steps")
    table = {
        ("Boa Viagem", "Acopiara"): [0.133168, 0.048877, 0.024033, 0.007635, 0.003568],
        ("Boa Viagem", "Crateús"): [0.133168, 0.049672, 0.023790, 0.007880, 0.003481],
        ("Crateús", "Acopiara"): [0, 0.022529, 0.012171, 0.006726, 0.002608],
        ("Acopiara", "Crateús"): [0, 0, 0, 0, 0],
    }
    for pair, values in table.items():
        assert [found[*pair, steps]["value"] for steps in range(1, 6)] == pytest.approx(values, abs=1e-6)


def test_a_certain_source_is_started_with_and_without(ioanet, tmp_path):
    network.save(workloads.epidemic(6), path := tmp_path / "model.toml")
    found = keyed(ioanet("influence", path, "--output", "ill", "--steps", 3)["influence"], "source", "target")
    for source in ("p1", "p2"):
        chance = [
            ioanet("check", path, "P=? [ X^3 p5=ill ]", "--start", f"{source}={state}")["results"][0]["value"]
            for state in ("ill", "well")
        ]
        assert found[source, "p5"]["value"] == pytest.approx(chance[0] - chance[1], abs=1e-12)
        assert chance[0] > chance[1]


def assert_simulation_covers(ioanet, *command):
    """Gives the simulated lists, having set them beside the exact ones."""
    exact, simulated = (ioanet(*command, "--engine", engine) for engine in ("exact", "simulate"))
    for name in (name for name, entries in exact.items() if isinstance(entries, list)):
        pairs = list(zip(exact[name], simulated[name], strict=True))
        assert statistics.mean(b["lower"] - 1e-12 <= a["value"] <= b["upper"] + 1e-12 for a, b in pairs) > 0.85
        assert all(abs(a["value"] - b["value"]) <= 2 * (b["upper"] - b["lower"]) + 1e-12 for a, b in pairs)
    return simulated


@pytest.mark.parametrize(
    ("family", "size", "output"), [("ring", 14, "rain"), ("epidemic", 9, "ill"), ("mixed", 5, "b")]
)
def test_simulated_studies_cover_the_exact_ones(ioanet, tmp_path, family, size, output):
    network.save(workloads.FAMILIES[family](size, 3), path := tmp_path / "model.toml")
    entries = assert_simulation_covers(ioanet, "influence", path, "--output", output, "--steps", "0:3")["influence"]
    entries += assert_simulation_covers(ioanet, "forecast", path, "--steps", "0:2:6")["forecast"]
    assert all(it["value"] - 0.01 <= it["lower"] <= it["upper"] <= it["value"] + 0.01 for it in entries)


@pytest.mark.parametrize("seed", range(12))
def test_simulated_influence_on_one_target_covers_the_exact_one(ioanet, tmp_path, seed):
    network.save(workloads.mixed(6, seed), path := tmp_path / "model.toml")
    assert_simulation_covers(ioanet, "influence", path, "--output", "b", "--steps", "0:2:8", "--target", "n2")


def test_a_forecast_starts_from_the_last_row(ioanet, tmp_path):
    model = workloads.ring(3)
    network.save(model, tmp_path / "model.toml")
    (tmp_path / "days.csv").write_text("s1,s2,s3\ndry,dry,dry\nrain,dry,dry\nrain,rain,dry\n")
    found = ioanet("forecast", tmp_path / "model.toml", "--from", tmp_path / "days.csv", "--steps", 1)
    rows = [("t1", "soaked", "dry"), ("t2", "wet", "rain"), ("t3", "dry", "rain")]
    dry = [network.row(model["templates"][template], state, (on,))["to"]["dry"] for template, state, on in rows]
    assert [it["value"] for it in found["forecast"] if it["output"] == "dry"] == pytest.approx(dry)
    assert {it["output"]: it["value"] for it in found["counts"]} == pytest.approx(
        {"dry": sum(dry), "rain": 3 - sum(dry)}
    )


def test_the_data_interval_covers_and_is_no_wider_than_it_needs(ioanet, tmp_path):
    network.save(workloads.epidemic(6), truth := tmp_path / "truth.toml")
    text, runs, learned = "P=? [ F<=6 p6=ill ]", tmp_path / "runs.csv", tmp_path / "learned.toml"
    true_value, results = ioanet("check", truth, text)["results"][0]["value"], []
    for seed in range(200 if "IOANET_CASES" in os.environ else 30):
        ioanet("simulate", truth, "--runs", 300, "--steps", 12, "--seed", seed, "-o", runs)
        ioanet("learn", runs, "--network", truth, "-o", learned)
        results += ioanet("check", learned, text, "--uncertainty")["results"]
    covered = sum(low <= true_value <= high for low, high in (result["data_interval"] for result in results))
    width = statistics.mean(high - low for low, high in (result["data_interval"] for result in results))
    needed = 2 * 1.96 * statistics.fmean((result["value"] - true_value) ** 2 for result in results) ** 0.5
    print(f"{covered} of {len(results)} covered; mean width {width:.4f}, where the errors need {needed:.4f}")
    assert stats.binom.cdf(covered, len(results), 0.92) > 0.01
    assert width < 1.4 * needed


def test_the_observed_share_counts_whole_windows(ioanet, tmp_path):
    model = workloads.ring(3)
    network.save(model, tmp_path / "model.toml")
    runs = network.simulate(model, [40, 2, 2500], seed=1)
    runs[0]["s1"][7] = runs[2]["s2"][3] = runs[2]["s3"][5] = ""
    network.write_observations(runs, tmp_path / "runs.csv")
    text = "P=? [ F[1,2] s2=rain || s1=rain ]"
    command = ["check", tmp_path / "model.toml", text, "--start", "s1=rain", "--against", tmp_path / "runs.csv"]
    against = ioanet(*command)["results"][0]["against"]
    windows = [run["s2"][t + 1 : t + 3] for run in runs for t, first in enumerate(run["s1"][:-2]) if first == "rain"]
    outcomes = ["rain" in window for window in windows if "" not in window]
    assert (against["windows"], against["observed"]) == (len(outcomes), pytest.approx(statistics.mean(outcomes)))


def test_a_true_model_is_seldom_rejected_and_a_false_one_is(ioanet, tmp_path):
    network.save(workloads.ring(6), truth := tmp_path / "truth.toml")
    agreed = {truth: 0, (other := tmp_path / "other.toml"): 0}
    wetter = workloads.ring(6)
    wetter["templates"]["t1"]["transitions"][0]["to"] = {"wet": 0.45, "dry": 0.55}
    network.save(wetter, other)
    for seed, model in itertools.product(range(30), agreed):
        ioanet("simulate", truth, "--runs", 3, "--steps", 1500, "--seed", seed, "-o", tmp_path / "runs.csv")
        [result] = ioanet("check", model, "P=? [ G<=1 s1=dry ]", "--against", tmp_path / "runs.csv")["results"]
        agreed[model] += result["against"]["agrees"]
    assert agreed[truth] >= 25
    assert agreed[other] <= 5


def test_real_rain_rejects_the_papers_model_and_accepts_the_learned_one(ioanet, tmp_path, data):
    days, learned = data / "ceara" / "observations.csv", tmp_path / "learned.toml"
    ioanet("learn", days, "--edges", data / "ceara" / "edges.csv", "--bins", "dry <= 0 < rain", "-o", learned)
    for model, agrees in [(RAINFALL, False), (learned, True)]:
        against = ioanet("check", model, "P=? [ count(rain)>=8 ]", "--against", days)["results"][0]["against"]
        assert (against["observed"], against["agrees"]) == (pytest.approx(0.127, abs=0.001), agrees)
