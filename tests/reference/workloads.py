"""Families of networks to test and time on.  Usage: workloads.py FAMILY SIZE OUT.toml [SEED] [--choices]"""

import itertools
import random
import sys
from pathlib import Path

import network

SOCIAL = Path(__file__).parents[2] / "examples" / "social" / "model.toml"


def social(n, seed=0):
    """A ring of friends with random chords; every fifth user is a reader."""
    rng = random.Random(seed)
    friends = {i: {(i - 1) % n, (i + 1) % n} for i in range(n)}
    for a, b in (rng.sample(range(n), 2) for _ in range(n // 2)):
        friends[a].add(b)
        friends[b].add(a)
    nodes = {
        f"u{i + 1}": {
            "template": "reader" if i % 5 == 4 else "sharer",
            "inputs": [f"u{j + 1}" for j in sorted(friends[i])],
        }
        for i in range(n)
    }
    return {**network.load(SOCIAL), "nodes": nodes}


def ring(n, seed=0):
    """Stations in a ring, each reading the one before it, each with its own probabilities."""
    rng = random.Random(seed)
    templates = {}
    for i in range(n):
        rows = []
        for state, on in itertools.product(("dry", "wet", "soaked"), ("dry", "rain")):
            p = round(
                rng.uniform(0.15, 0.3) + 0.15 * (state != "dry") + 0.1 * (state == "soaked") + 0.2 * (on == "rain"), 4
            )
            rows.append(
                {"from": state, "on": on, "to": {"wet" if state == "dry" else "soaked": p, "dry": round(1 - p, 4)}}
            )
        templates[f"t{i + 1}"] = {
            "initial": "dry",
            "states": {"dry": "dry", "wet": "rain", "soaked": "rain"},
            "transitions": rows,
        }
    nodes = {f"s{i + 1}": {"template": f"t{i + 1}", "inputs": [f"s{(i - 1) % n + 1}"]} for i in range(n)}
    return {"templates": templates, "nodes": nodes}


def epidemic(n, seed=0):
    """Susceptible-infected-susceptible spread on a strip three nodes wide, from one corner."""
    rng = random.Random(seed)
    catch = {"none": 0.0, "one": round(rng.uniform(0.2, 0.3), 3), "more": round(rng.uniform(0.4, 0.5), 3)}
    rows = [
        {"from": "well", "on": b, "to": {"ill": p, "well": round(1 - p, 3)} if p else {"well": 1.0}}
        for b, p in catch.items()
    ]
    rows.append({"from": "ill", "to": {"ill": 0.7, "well": 0.3}})
    person = {
        "aggregate": {"kind": "count", "of": ["ill"], "bins": "none < 1 <= one < 2 <= more"},
        "initial": "well",
        "states": {"well": "well", "ill": "ill"},
        "transitions": rows,
    }
    nodes = {}
    for i in range(n):
        near = [j for j in range(n) if abs(i // 3 - j // 3) + abs(i % 3 - j % 3) == 1]
        nodes[f"p{i + 1}"] = {"template": "person" if i else "first", "inputs": [f"p{j + 1}" for j in near]}
    return {"templates": {"person": person, "first": {**person, "initial": "ill"}}, "nodes": nodes}


def herman(n, seed=0):
    """Herman's self-stabilising ring (n odd), started with a token at every process."""
    coin = {"lo": 0.5, "hi": 0.5}
    rows = [{"from": s, "on": on, "to": coin if s == on else {on: 1.0}} for s in coin for on in coin]
    pairs = [(f"p{i + 1}", f"p{(i - 1) % n + 1}") for i in range(n)]
    tokens = ", ".join(f"({a}=lo & {b}=lo) | ({a}=hi & {b}=hi)" for a, b in pairs)
    return {
        "templates": {"process": {"initial": "lo", "states": {"lo": "lo", "hi": "hi"}, "transitions": rows}},
        "labels": {"stable": f"count({tokens}) = 1"},
        "nodes": {a: {"template": "process", "inputs": [b]} for a, b in pairs},
    }


def random_template(rng, states, outputs, symbols, branching=2):
    """A deterministic template whose states are all reachable."""
    while True:
        labels = {f"q{i}": outputs[i % len(outputs)] for i in range(states)}
        rows = []
        for state, on in itertools.product(labels, symbols):
            emitted = rng.sample(
                sorted(set(labels.values())), min(rng.randint(1, branching), len(set(labels.values())))
            )
            weights = [rng.randint(1, 4) for _ in emitted]
            to = {
                rng.choice([q for q, o in labels.items() if o == e]): w / sum(weights) for e, w in zip(emitted, weights)
            }
            rows.append({"from": state, **({"on": on[0] if len(on) == 1 else list(on)} if on else {}), "to": to})
        reached = {"q0"}
        for _ in labels:
            reached |= {q for r in rows if r["from"] in reached for q in r["to"]}
        if len(reached) == states:
            return {"initial": "q0", "states": labels, "transitions": rows}


def driven(states, seed=0, outputs=6, inputs=3):
    """One random template, fed uniformly random inputs: a test for the learner."""
    rng = random.Random(seed)
    symbols = [f"i{k}" for k in range(inputs)]
    feed = {
        "initial": symbols[0],
        "states": {s: s for s in symbols},
        "transitions": [{"from": s, "to": {t: 1 / inputs for t in symbols}} for s in symbols],
    }
    unit = random_template(rng, states, [f"o{k}" for k in range(outputs)], [(s,) for s in symbols], 3)
    return {
        "templates": {"feed": feed, "unit": unit},
        "nodes": {"feed": {"template": "feed"}, "unit": {"template": "unit", "inputs": ["feed"]}},
    }


def mixed(n, seed=0, choices=False):
    """Random templates, wiring and aggregates; with `choices`, node n1 is a nondeterministic scheduler."""
    rng = random.Random(seed)
    names = [f"n{i + 1}" for i in range(n)]
    model = {"templates": {}, "nodes": {}}
    for name in names:
        sources = rng.sample(names, rng.randint(0, min(3, n)))
        kind = rng.choice([None, None, "count", "fraction", "total"]) if sources else None
        bins = "low <= 0.5 < high" if kind == "fraction" else f"low <= 0 < mid < {rng.randint(2, 3)} <= high"
        symbols = [(b,) for b in bins.split()[::4]] if kind else list(itertools.product("ab", repeat=len(sources)))
        template = random_template(rng, rng.randint(2, 4), ["a", "b"], symbols)
        if kind:
            template = {"aggregate": {"kind": kind, "of": ["b"], "bins": bins}, **template}
        if choices and name == "n1":
            template["transitions"] = [
                {**{k: v for k, v in r.items() if k != "to"}, "choose": list(r["to"])} for r in template["transitions"]
            ]
        model["templates"][f"t_{name}"] = template
        model["nodes"][name] = {"template": f"t_{name}", "inputs": sources}
    return model


def trapped(n, seed=0, choices=False):
    """`mixed`, but most rows may fall for good into `won` or `lost`, so that unbounded queries are seldom 0 or 1.

    The two traps have the outputs `won` and `lost`; with `choices`, the scheduler n1 has none.
    """
    rng = random.Random(seed)
    model = mixed(n, seed, choices)
    for template in model["templates"].values():
        rows = template["transitions"]
        others = list(template["states"]) if "on" in rows[0] else []  # these may now hear a trap
        if "choose" in rows[0]:
            rows += [{"from": q, "choose": ["q0", "q1"]} for q in others]
            continue
        for row in rows:
            traps = {trap: rng.choice([0.05, 0.1, 0.2]) for trap in ("won", "lost") if rng.random() < 0.7}
            row["to"] = {q: p * (1 - sum(traps.values())) for q, p in row["to"].items()} | traps
        rows += [{"from": q, "to": {"q0": 0.5, "q1": 0.5}} for q in others]
        rows += [{"from": trap, "to": {trap: 1.0}} for trap in ("won", "lost")]
        template["states"] |= {"won": "won", "lost": "lost"}
    return model


FAMILIES = {f.__name__: f for f in (social, ring, epidemic, herman, driven, mixed, trapped)}

if __name__ == "__main__":
    family, size, out, *seed = (word for word in sys.argv[1:] if word != "--choices")
    options = {"choices": True} if "--choices" in sys.argv else {}
    network.save(FAMILIES[family](int(size), *map(int, seed), **options), out)
