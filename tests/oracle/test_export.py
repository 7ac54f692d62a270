"""Exported files load in Storm and AALpy, and give the values that ioanet gives."""

import random
from urllib.parse import unquote

import pytest
import stormpy
from aalpy.utils import load_automaton_from_file

import network
import workloads

HOSTILE = [
    "S",
    'a"b&c',
    "Boa Viagem",
    "Canindé",
    "Caninde",
    "x<y|z/w",
    "module",
    "init",
    "a->b:c",
    "007",
    "{x}",
    "a\\",
    "a;\nb",
]


def storm_value(path, text, number=float):
    """What Storm makes of one translated property on an exported file."""
    if path.suffix == ".drn":
        [query] = stormpy.parse_properties(text)
        built = stormpy.build_model_from_drn(path)
    else:
        program = stormpy.parse_prism_program(str(path))
        [query] = stormpy.parse_properties(text, program)
        built = stormpy.build_model[number](program, [query])
    result = stormpy.model_checking(built, query, only_initial_states=True)
    result.filter(stormpy.create_filter_initial_states(built))
    return float(result.get_min()) if "=?" in text else bool(result.forall_true())


def assert_agrees(ioanet, tmp_path, model, properties, *options, number=stormpy.Rational):
    network.save(model, source := tmp_path / "model.toml")
    own = ioanet("check", source, *properties, "--engine", "exact", *options)["results"]
    for path in (tmp_path / "out.prism", tmp_path / "out.drn"):
        exported = ioanet("export", source, *properties, "-o", path, *options)
        queries = sum(1 + ("divisor" in it) for it in exported["properties"])
        assert len(stormpy.parse_properties(path.with_name(path.name + ".props").read_text())) == queries
        for result, it in zip(own, exported["properties"], strict=True):
            value = storm_value(path, it["translation"], number)
            if "divisor" in it:
                value /= storm_value(path, it["divisor"], number)
            assert value == pytest.approx(result.get("holds", result["value"]), rel=1e-4, abs=1e-6), it
    return [result["value"] for result in own]


def formula(rng, nodes, depth):
    if depth == 0:
        count = f"count(a){rng.choice(['>=', '<', '=', '!='])}{rng.randint(1, len(nodes))}"
        return rng.choice([count, *[f"{rng.choice(nodes)}={rng.choice('ab')}"] * 3])
    a, b = (f"({formula(rng, nodes, rng.randrange(depth))})" for _ in range(2))
    bound = rng.choice(["", "<=3", "<=2", "[1,3]", ">=2", "=2"])
    temporal = [f"X^2 {a}", f"F{bound} {a}", f"G{bound} {a}", *(f"{a} {operator}{bound} {b}" for operator in "UUWR")]
    return rng.choice(temporal + [f"{a} {operator} (X {b})" for operator in ("&", "|", "<=>")])


def with_random_start(model):
    for template in model["templates"].values():
        template["initial"] = {"q0": 0.7, "q1": 0.3}
    return model


@pytest.mark.parametrize("choices", [False, True])
@pytest.mark.parametrize("drawn", [False, True])
def test_random_networks_and_formulas(ioanet, tmp_path, choices, drawn):
    values = []
    for seed in range(6):
        rng, model = random.Random(seed), workloads.trapped(3, seed, choices)
        letters = ["Pmin", "Pmax"] if choices else ["P"]
        properties = [f"{rng.choice(letters)}=? [ {formula(rng, list(model['nodes']), 2)} ]" for _ in range(6)]
        values += assert_agrees(ioanet, tmp_path, with_random_start(model) if drawn else model, properties)
    assert sum(0 < value < 1 for value in values) > len(values) / 3


def driven_model():
    """A driver, a fraction and a total, a direct node, and random first states."""
    rows = [
        {"from": state, "on": [level, total, regime], "to": {"b": p, "a": 1 - p}}
        for k, state in enumerate("ab")
        for i, level in enumerate(("lo", "hi"))
        for j, total in enumerate(("lo", "hi"))
        for z, regime in enumerate(("calm", "wild"))
        for p in [(1 + k + 2 * i + j + 3 * z) / 11]
    ]
    aggregates = [
        {"kind": "fraction", "of": ["b"], "bins": "lo <= 0.5 < hi"},
        {"kind": "total", "of": ["b"], "bins": "lo < 3 <= hi"},
    ]

    def coin(x, y):
        moves = [{"from": x, "to": {x: 0.8, y: 0.2}}, {"from": y, "to": {x: 1 / 3, y: 2 / 3}}]
        return {"initial": {x: 0.25, y: 0.75}, "states": {x: x, y: y}, "transitions": moves}

    unit = {**coin("a", "b"), "aggregate": aggregates, "shared": ["z"], "transitions": rows}
    nodes = {
        "z": {"template": "regime", "hidden": True},
        "feed": {"template": "feed"},
        "n1": {"template": "unit", "inputs": ["n1", "n2"]},
        "n2": {"template": "unit", "inputs": ["feed", "feed"], "direct": True},
    }
    templates = {"unit": unit, "regime": coin("calm", "wild"), "feed": coin("lo", "hi")}
    return {"templates": templates, "nodes": nodes, "labels": {"both": "n1=b & n2=b"}}


@pytest.mark.parametrize("start", [[], ["--start", "n1=b,z=wild"]])
def test_every_kind_of_query_with_a_driver(ioanet, tmp_path, start):
    properties = [
        'P=? [ F<=L "both" ]',
        "P=? [ n2=b ]",
        "P=? [ X^70 n1=b ]",
        "P=? [ F<=2 count(b)>2 ]",
        "P=? [ (n1=a & n1=b) W (X n2=a) ]",
        "P=? [ X^3 n1=b || X n2=a ]",
        'T=? [ F "both" ]',
        "S=? [ count(b)=1 ]",
        "P>0.01 [ X n1=a ]",
    ]
    assert_agrees(ioanet, tmp_path, driven_model(), properties, "--const", "L=0:2", *start, number=float)


def test_thresholds_steps_and_conditionals_on_an_mdp(ioanet, tmp_path):
    rows = [
        {"from": "a", "choose": ["b", "c"]},
        {"from": "b", "to": {"a": 0.5, "won": 0.25, "lost": 0.25}},
        {"from": "c", "to": {"won": 0.875, "lost": 0.125}},
        *({"from": trap, "to": {trap: 1}} for trap in ("won", "lost")),
    ]
    template = {"initial": {"a": 0.5, "b": 0.5}, "states": {q: q for q in ("a", "b", "c", "won", "lost")}}
    model = {"templates": {"t": {**template, "transitions": rows}}, "nodes": {"n": {"template": "t"}}}
    thresholds = [f"{head} [ F n=won ]" for head in ("P>=0.4", "Pmax>0.7", "Pmin<=0.6", "P<0.9")]
    others = ["Tmin=? [ F n=won | n=lost ]", "Tmax=? [ F n=won | n=lost ]", "Pmax=? [ F n=won || F n=b ]"]
    assert_agrees(ioanet, tmp_path, model, thresholds + others)
    source = tmp_path / "model.toml"
    exported = ioanet("export", source, "Pmin=0.5 [ F n=won ]", "P=0.5 [ F n=won ]", "-o", out := tmp_path / "x.prism")
    assert [storm_value(out, it["translation"], stormpy.Rational) for it in exported["properties"]] == [True, False]
    assert "no other tool" in ioanet("export", source, "Pmax=? [ X n=b || G n=a ]", "-o", tmp_path / "x.drn", status=2)


def hostile_model():
    """Each name is a node, a state and an output; a node leans toward what the one before it shows."""
    rows = [
        {"from": state, "on": heard, "to": {heard: 1 / 3, HOSTILE[k - 1]: 2 / 3}}
        for state in HOSTILE
        for k, heard in enumerate(HOSTILE)
    ]
    template = {"initial": {"S": 0.1, "007": 0.9}, "states": {name: name for name in HOSTILE}, "transitions": rows}
    idle = {"initial": "S", "states": {"S": "S"}, "transitions": [{"from": "S", "to": {"S": 1}}]}
    nodes = {name: {"template": "idle"} for name in HOSTILE[2:]}
    nodes |= {name: {"template": 'a"/b', "inputs": [HOSTILE[1 - k]]} for k, name in enumerate(HOSTILE[:2])}
    return {"templates": {'a"/b': template, "idle": idle}, "nodes": nodes, "labels": {"init": '"S"="007"'}}


def test_any_name_survives_in_storm(ioanet, tmp_path):
    properties = ['P=? [ F<=9 "a\\"b&c"="Canindé" ]', 'P=? [ F<=9 "S"="Caninde" ]', 'P=? [ X "init" ]']
    assert len(set(assert_agrees(ioanet, tmp_path, hostile_model(), properties))) == 3


@pytest.mark.parametrize("model", [hostile_model(), driven_model(), workloads.mixed(4, 1), workloads.mixed(3, 2, True)])
def test_aalpy_gets_every_row(ioanet, tmp_path, model):
    network.save(model, source := tmp_path / "model.toml")
    exported = ioanet("export", source, "--to", "aalpy", "-o", tmp_path / "out.dot")
    assert exported["templates"] == list(model["templates"])
    for node in model["nodes"]:
        template = network.template_of(model, node)
        file = exported["files"][exported["templates"].index(model["nodes"][node]["template"])]
        automaton = load_automaton_from_file(file, "mdp")
        loaded = dict(zip(template["states"], automaton.states, strict=False))
        names = {state.state_id: name for name, state in loaded.items()}

        def rows(state, names=names):
            found = {}
            for label, targets in state.transitions.items():
                on = tuple(unquote(part) for part in str(label).split("/")[0].split(",") if part != "step")
                found.setdefault(on, {}).update({names[target.state_id]: p for target, p in targets})
            return found

        for name, state in loaded.items():
            assert unquote(state.output) == template["states"][name]
            for on in network.alphabet(model, node):
                row = network.row(template, name, on)
                assert rows(state)[on] == pytest.approx(row.get("to") or dict.fromkeys(row["choose"], 1), abs=1e-15)
        if isinstance(template["initial"], dict):
            assert all(targets == template["initial"] for targets in rows(automaton.initial_state).values())
        else:
            assert automaton.initial_state is loaded[template["initial"]]


def test_a_product_too_large_is_refused_and_the_old_file_stays(ioanet, tmp_path):
    network.save(workloads.ring(40), source := tmp_path / "model.toml")
    (out := tmp_path / "out.drn").write_text("old")
    assert "--to prism" in ioanet("export", source, "-o", out, status=3)
    assert out.read_text() == "old"
