"""The exact engine against the slow oracle, against Storm, and against identities. IOANET_CASES sets how many seeds."""

import os
import random

import formulas
import numpy as np
import product
import pytest

import network
import storm
import workloads

CASES = int(os.environ.get("IOANET_CASES", "60"))
SEEDS = range(int(os.environ.get("IOANET_SEED", "0")), 10**9)[:CASES]


def spread_starts(rng, model):
    """Gives some templates an initial distribution."""
    for template in model["templates"].values():
        if rng.random() < 0.4:
            by_output = {output: state for state, output in template["states"].items()}
            first, second = list(by_output.values())[:2]
            template["initial"] = {first: 0.25, second: 0.75}
    return model


def small_network(rng, seed, choices):
    """Mostly random networks; else regular ones that are large enough to be split in halves."""
    if choices or seed % 4:
        return spread_starts(rng, workloads.mixed(rng.randint(2, 5), seed, choices))
    family, size = rng.choice([("ring", 5), ("epidemic", 8), ("herman", 7), ("social", 3)])
    return spread_starts(rng, workloads.FAMILIES[family](size, seed))


def results(ioanet, path, *arguments):
    return ioanet("check", path, "--engine", "exact", *arguments)["results"]


def encloses(result, value, slack=1e-9):
    lower, upper = float(result["lower"]), float(result["upper"])
    tight = lower == upper or upper - lower <= 1e-6 * lower
    return tight and lower * (1 - slack) - 1e-15 <= value <= upper * (1 + slack) + 1e-15


@pytest.mark.parametrize("seed", SEEDS)
def test_bounded_formulas_agree_with_the_oracle(ioanet, tmp_path, seed):
    rng, choices, horizon = random.Random(seed), seed % 3 == 2, 4
    model = small_network(rng, seed, choices)
    network.save(model, tmp_path / "model.toml")
    oracle, atoms = product.Product(model), formulas.random_atoms(rng, model, 2)
    first, second = (formulas.random_bounded(rng, 2, horizon) for _ in range(2))
    expected = {}
    for formula in (first, second):
        for name, best in [("Pmax", np.maximum), ("Pmin", np.minimum)][: 1 + choices]:
            value = oracle.probability(formula, atoms, horizon, best)
            expected[f"{name}=? [ {formulas.text(formula, atoms)} ]"] = value
    if not choices and value > 0:
        both = oracle.probability(("&", first, second), atoms, horizon)
        expected[f"P=? [ {formulas.text(first, atoms)} || {formulas.text(second, atoms)} ]"] = both / value
    found = {result["property"]: result["value"] for result in results(ioanet, tmp_path / "model.toml", *expected)}
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS[: CASES // 3])
def test_a_sweep_equals_its_members(ioanet, tmp_path, seed):
    rng = random.Random(seed)
    model = rng.choice([workloads.mixed(7, seed), workloads.ring(7, seed), workloads.social(5, seed)])
    network.save(spread_starts(rng, model), tmp_path / "model.toml")
    a, b = (text for text, _ in formulas.random_atoms(rng, model, 2))
    shapes = [f"F<=L {a}", f"X^L {a}", f"G<=L ({a} => (F<=2 {b}))", f"{a} U[2,L] {b}", f"(F<=L {a}) & (G F {b})"]
    asked = f"P=? [ {shapes[seed % len(shapes)]} ]"
    swept = results(ioanet, tmp_path / "model.toml", asked, "--const", "L=0:5:30")
    alone = results(ioanet, tmp_path / "model.toml", *(asked.replace("L", str(k)) for k in range(5, 31, 5)))
    assert [it["value"] for it in swept[1:]] == pytest.approx([it["value"] for it in alone], rel=1e-6, abs=1e-15)


def unbounded_case(seed):
    """A network, and a property of it in our words and in Storm's."""
    rng, choices = random.Random(seed), seed % 2 == 1
    family = workloads.mixed if seed % 10 >= 8 else workloads.trapped
    model = family(rng.randint(2, 3), seed, choices)
    atoms = formulas.random_atoms(rng, model, 3)
    query = rng.choice(["Pmin", "Pmax"]) if choices else "P"
    if seed % 7 == 0:
        asked = f"S=? [ {atoms[0][0]} ]" if seed % 4 == 0 else f"T{query[1:]}=? [ F ({atoms[0][0]} | {atoms[1][0]}) ]"
        return model, [(asked, asked)]
    candidates = [formulas.random_unbounded(rng, 3, rng.randint(1, 5)) for _ in range(12)]
    spelled = [[formulas.text(it, atoms) for it in (formula, formulas.for_storm(formula))] for formula in candidates]
    return model, [(f"{query}=? [ {ours} ]", f"{query}=? [ !(!{theirs}) ]") for ours, theirs in spelled]


def most_telling(found):
    """The position of a result strictly between 0 and 1, if there is one: the others say less."""
    return next((at for at, result in enumerate(found) if 0 < float(result["value"]) < 1), 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_unbounded_properties_agree_with_storm(ioanet, tmp_path, record_property, seed):
    model, candidates = unbounded_case(seed)
    network.save(model, tmp_path / "model.toml")
    found = results(ioanet, tmp_path / "model.toml", *(ours for ours, _ in candidates))
    at = most_telling(found) if seed % 5 else 0
    value = storm.check(model, candidates[at][1], "exact" if candidates[at][1][0] == "P" else "sparse")[0]
    record_property("strictly_inside", value not in (0, 1, float("inf")))
    assert encloses(found[at], value, 1e-9 if candidates[at][1][0] == "P" else 2e-6), (found[at], value)


@pytest.mark.parametrize("seed", SEEDS[: CASES // 2])
def test_a_large_chain_gets_the_values_of_the_graph(ioanet, tmp_path, seed):
    """A ring that changes nothing makes the product large enough for the series."""
    rng, path = random.Random(seed), tmp_path / "model.toml"
    model = spread_starts(rng, (workloads.trapped if seed % 3 else workloads.mixed)(rng.randint(1, 3), seed))
    atoms, ring = formulas.random_atoms(rng, model, 3), workloads.ring(6)
    network.save({part: model[part] | ring[part] for part in ring}, path)
    padded = [(f"({text}) | (s1=rain & s1=dry)", test) for text, test in atoms]
    asked = [formulas.random_unbounded(rng, 3, rng.randint(2, 5)) for _ in range(6)]
    small, large = (
        results(ioanet, path, *(f"P=? [ {formulas.text(it, each)} ]" for it in asked)) for each in (atoms, padded)
    )
    for expected, found in zip(small, large, strict=True):
        assert encloses(found, expected["value"], 1e-8), (found, expected)
        assert (found["value"] in (0, 1)) == (expected["value"] in (0, 1)), (found, expected)


@pytest.mark.parametrize("seed", SEEDS[: CASES // 2])
def test_repeated_steps_equal_listed_ones(ioanet, tmp_path, seed):
    """In a sweep a formula enters at each step, so that no step is repeated."""
    rng, path = random.Random(seed), tmp_path / "model.toml"
    model = workloads.herman(3) if seed % 7 == 0 else workloads.mixed(rng.randint(1, 4), seed, seed % 3 == 0)
    network.save(spread_starts(rng, model), path)
    atoms = formulas.random_atoms(rng, model, 2)
    a, b = (formulas.text(formulas.random_bounded(rng, 2, 3, rng.randint(0, 2)), atoms) for _ in range(2))
    shapes = [f"X^L {a}", f"G<=L {a}", f"{a} U[90,L] {b}", f"F<=L G<=7 {a}", f"(X^L {a}) & (F<=150 {b})"]
    shapes += [f"G<=L ({a} => (F<=9 {b}))", f"X^L G F {a}", f"F<=L ({a} & (G {b}))", f"{a} U>=L {b}"]
    asked = [f"{rng.choice(['Pmin', 'Pmax'])}=? [ {shape} ]" for shape in rng.sample(shapes, 4)]
    swept = [it for it in results(ioanet, path, *asked, "--const", "L=0:333") if it["constants"]["L"] == 333]
    alone = results(ioanet, path, *asked, "--const", "L=333")
    assert [it["value"] for it in alone] == pytest.approx([it["value"] for it in swept], rel=1e-7, abs=1e-300)


@pytest.mark.parametrize("seed", SEEDS[: CASES // 2])
def test_bounded_conditionals_equal_those_on_the_graph(ioanet, tmp_path, seed):
    rng, path, strategy = random.Random(seed), tmp_path / "model.toml", tmp_path / "strategy.json"
    model = spread_starts(rng, (workloads.trapped if seed % 3 else workloads.mixed)(rng.randint(2, 3), seed, True))
    network.save(model, path)
    atoms = formulas.random_atoms(rng, model, 3)
    candidates = [formulas.text(formulas.random_bounded(rng, 3, 6, 2), atoms) for _ in range(16)]
    most = results(ioanet, path, *(f"Pmax=? [ {it} ]" for it in candidates))
    ranked = sorted((it["value"] == 1, at) for at, it in enumerate(most) if it["value"] > 0)
    formula, given = (candidates[at] for _, at in ranked[:2])
    for query in ("Pmin", "Pmax"):
        always = "(G (n1=a | n1!=a))"
        found, graph = results(
            ioanet, path, *(f"{query}=? [ {formula} || {given}{it} ]" for it in ("", f" & {always}"))
        )
        results(ioanet, path, found["property"], "--strategy", strategy)
        [followed] = results(ioanet, path, f"P=? [ {formula} || {given} ]", "--follow", strategy)
        assert encloses(found, graph["value"]) and encloses(found, followed["value"]), (found, graph, followed)


@pytest.mark.parametrize("seed", SEEDS[: CASES // 2])
def test_opposites_sum_to_one_and_strategies_reach_their_value(ioanet, tmp_path, seed):
    rng, path, strategy = random.Random(seed), tmp_path / "model.toml", tmp_path / "strategy.json"
    model = spread_starts(rng, (workloads.trapped if seed % 3 else workloads.mixed)(rng.randint(2, 3), seed, True))
    network.save(model, path)
    atoms = formulas.random_atoms(rng, model, 3)
    candidates = [formulas.text(formulas.random_unbounded(rng, 3, rng.randint(1, 6)), atoms) for _ in range(12)]
    most = results(ioanet, path, *(f"Pmax=? [ {formula} ]" for formula in candidates))
    least = results(ioanet, path, *(f"Pmin=? [ !{formula} ]" for formula in candidates))
    for a, b in zip(most, least, strict=True):
        assert encloses({key: a[key] + b[key] for key in ("lower", "value", "upper")}, 1), (a, b)

    formula, other = candidates[most_telling(most)], formulas.text(formulas.random_bounded(rng, 3, 5), atoms)
    possible = [it for it, result in zip(candidates, most, strict=True) if result["value"] > 0]
    queries = [("P", formula), ("P", other), ("T", f"F {atoms[0][0]}")]
    for letter, inside in queries + [("P", f"{formula} || {given}") for given in possible[-1:]]:
        for extreme in ("min", "max"):
            [plain] = results(ioanet, path, f"{letter}{extreme}=? [ {inside} ]")
            [best] = results(ioanet, path, plain["property"], "--strategy", strategy)
            [followed] = results(ioanet, path, f"{letter}=? [ {inside} ]", "--follow", strategy)
            assert encloses(plain, float(best["value"])), (plain, best)
            assert encloses(followed, float(best["value"])), (followed, best)


@pytest.mark.parametrize("seed", SEEDS[: CASES // 3])
def test_extreme_conditionals_agree_with_storm(ioanet, tmp_path, seed):
    rng = random.Random(seed)
    model = workloads.trapped(3, seed, True)
    network.save(model, tmp_path / "model.toml")
    goals = [f"F ({node}={trap})" for node in ("n2", "n3") for trap in ("won", "lost")]
    possible = results(ioanet, tmp_path / "model.toml", *(f"Pmax=? [ {goal} ]" for goal in goals))
    given = rng.choice([goal for goal, result in zip(goals, possible, strict=True) if result["value"] > 0])
    asked = f"{rng.choice(['Pmin', 'Pmax'])}=? [ {rng.choice([goal for goal in goals if goal != given])} || {given} ]"
    [found] = results(ioanet, tmp_path / "model.toml", asked)
    assert encloses(found, storm.check(model, asked, "exact")[0]), found


@pytest.mark.parametrize(
    ("family", "size", "asked", "value", "digits"),
    [
        ("social", 6, "P=? [ F<=20 u1=share ]", 0.3596215673, 9),
        ("social", 7, "P=? [ F<=20 u1=share ]", 0.3649286697, 9),
        ("ring", 10, "P=? [ F<=30 count(rain)>=10 ]", 0.0049488399, 9),
        ("epidemic", 13, "P=? [ F<=30 p13=ill ]", 0.5443871217, 9),
        ("herman", 15, 'P=? [ F<=30 "stable" ]', 0.7311421289, 9),
        ("epidemic", 12, "P=? [ F p12=ill ]", 0.608985, 5),
        ("herman", 13, 'T=? [ F "stable" ]', 18.34616, 4),
        ("ring", 9, "S=? [ s1=rain ]", 0.402643, 5),
    ],
)
def test_values_that_storm_and_prism_found(ioanet, tmp_path, family, size, asked, value, digits):
    network.save(workloads.FAMILIES[family](size), tmp_path / "model.toml")
    assert results(ioanet, tmp_path / "model.toml", asked)[0]["value"] == pytest.approx(value, abs=10**-digits)
