"""The meaning of a model file, written for clarity, not speed."""

import csv
import itertools
import json
import math
import re
import tomllib
from pathlib import Path

import numpy as np


def load(path):
    model = tomllib.loads(Path(path).read_text(encoding="utf-8"))
    for template in model["templates"].values():
        for holder, key in [(template, "initial"), *((r, "to") for r in template.get("transitions", []))]:
            if isinstance(holder.get(key), dict):
                total = math.fsum(holder[key].values())
                holder[key] = {state: p / total for state, p in holder[key].items() if p}
    return model


def save(model, path):
    def value(v):
        if isinstance(v, dict):
            return "{ " + ", ".join(f"{key(k)} = {value(x)}" for k, x in v.items()) + " }"
        if isinstance(v, list):
            return "[" + ", ".join(map(value, v)) + "]"
        return json.dumps(v, ensure_ascii=False)

    def key(k):
        return k if re.fullmatch(r"[A-Za-z0-9_-]+", k) else json.dumps(k, ensure_ascii=False)

    lines = ["format = 1"]
    for name, template in model["templates"].items():
        lines += ["", f"[templates.{key(name)}]"]
        lines += [f"{k} = {value(v)}" for k, v in template.items() if k != "transitions"]
        if "transitions" in template:
            lines += ["transitions = [", *(f"  {value(r)}," for r in template["transitions"]), "]"]
    for table in ("labels", "nodes"):
        if model.get(table):
            lines += ["", f"[{table}]", *(f"{key(k)} = {value(v)}" for k, v in model[table].items())]
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")


def symbol(on):
    """An input symbol as a tuple, whichever way the file spells it."""
    return tuple(on) if isinstance(on, list) else (on,)


def row(template, state, on):
    """The row that `state` takes on input `on`: the one that names it, else the one with no `on`."""
    rows = [r for r in template["transitions"] if r["from"] == state]
    named = [r for r in rows if "on" in r and symbol(r["on"]) == on]
    return next(iter(named + [r for r in rows if "on" not in r]), None)


def initial(template):
    start = template["initial"]
    return {start: 1.0} if isinstance(start, str) else start


def template_of(model, node):
    return model["templates"][model["nodes"][node]["template"]]


def wiring(model, node):
    """The node's sources, the aggregates over them, and the nodes that its template shares."""
    spec, template = model["nodes"][node], template_of(model, node)
    aggregates = [] if spec.get("direct") else template.get("aggregate", [])
    return (
        spec.get("inputs", []),
        [aggregates] if isinstance(aggregates, dict) else aggregates,
        template.get("shared", []),
    )


def bin_of(chain, amount):
    """The bin of `amount` in a chain such as "dry <= 0 < rain" (written with spaces)."""
    words = chain.split()
    for name, relation, edge in zip(words[::4], words[1::4], words[2::4]):
        if amount < float(edge) or (relation == "<=" and amount == float(edge)):
            return name
    return words[-1]


def outputs(model, node):
    return sorted(set(template_of(model, node)["states"].values()))


def alphabet(model, node):
    sources, aggregates, shared = wiring(model, node)
    parts = [a["bins"].split()[::4] for a in aggregates] or [outputs(model, s) for s in sources]
    return list(itertools.product(*parts, *(outputs(model, s) for s in shared)))


class Ear:
    """Turns the outputs of each step in turn into one node's input, less its shared part."""

    def __init__(self, model, node):
        self.sources, self.aggregates, self.shared = wiring(model, node)
        self.totals = [0] * len(self.aggregates)

    def hear(self, out):
        heard = tuple(out[s] for s in self.sources)
        bins = []
        for k, a in enumerate(self.aggregates):
            count = sum(o in a["of"] for o in heard)
            amounts = {"count": count, "fraction": count / max(1, len(heard)), "total": self.totals[k]}
            bins.append(bin_of(a["bins"], amounts[a["kind"]]))
            self.totals[k] += count
        return tuple(bins) or heard


def steps(run):
    return [dict(zip(run, step)) for step in zip(*run.values())]


def sequences(model, runs, template):
    """A template's training sequences: [first output, (input, output), ...] per node and run."""
    found = []
    for run in runs:
        outs = steps(run)
        for node in (n for n, spec in model["nodes"].items() if spec["template"] == template):
            ear = Ear(model, node)
            inputs = [ear.hear(out) + tuple(out[s] for s in ear.shared) for out in outs]
            found.append([run[node][0], *zip(inputs, run[node][1:])])
    return found


def simulate(model, lengths, seed):
    """One run of each given length, as a list of dicts of node -> outputs."""
    rng = np.random.default_rng(seed)
    templates = {n: template_of(model, n) for n in model["nodes"]}
    rows = {}

    def draw(distribution):
        u = rng.random()
        for target, p in distribution.items():
            u -= p
            if u < 0:
                break
        return target

    runs = []
    for length in lengths:
        state = {n: draw(initial(t)) for n, t in templates.items()}
        ears = {n: Ear(model, n) for n in templates}
        run = {n: [] for n in templates}
        for _ in range(length):
            out = {n: t["states"][state[n]] for n, t in templates.items()}
            for n, template in templates.items():
                run[n].append(out[n])
                on = ears[n].hear(out) + tuple(out[s] for s in ears[n].shared)
                key = (id(template), state[n], on)
                if key not in rows:
                    rows[key] = row(template, state[n], on)["to"]
                state[n] = draw(rows[key])
        runs.append({n: o for n, o in run.items() if not model["nodes"][n].get("hidden")})
    return runs


def score(model, runs, floor=1e-5):
    """Log-likelihood per node and step of complete runs, summed over the paths of a driver if there is one.

    An output that the model calls impossible costs `floor`, and the node goes on from a state with that output.
    """
    [driver] = [n for n, spec in model["nodes"].items() if spec.get("hidden")] or [None]
    chain = (
        template_of(model, driver)
        if driver
        else {"initial": "z", "states": {"z": "z"}, "transitions": [{"from": "z", "to": {"z": 1}}]}
    )
    regimes = list(chain["states"])
    moves = np.array([[row(chain, a, ())["to"].get(b, 0) for b in regimes] for a in regimes])
    templates = {n: template_of(model, n) for n in model["nodes"] if n != driver}
    cache = {}

    def follow(template, state, inputs, output):
        key = (id(template), state, inputs, output)
        if key not in cache:
            rows = [initial(template) if state is None else row(template, state, on)["to"] for on in inputs]
            targets = {q for r in rows for q, p in r.items() if p and template["states"][q] == output}
            assert len(targets) <= 1, "a driver may change probabilities only"
            target = next(iter(targets or [q for q, o in template["states"].items() if o == output]), state)
            cache[key] = target, np.log([max(floor, r.get(target, 0) if targets else 0) for r in rows])
        return cache[key]

    total = cells = 0
    for run in runs:
        outs, ears = steps(run), {n: Ear(model, n) for n in templates}
        belief = np.array([initial(chain).get(z, 0) for z in regimes])
        state = {}
        for n, template in templates.items():
            state[n], [log] = follow(template, None, ((),), outs[0][n])
            total += log
        for out, after in itertools.pairwise(outs):
            logs = np.zeros(len(regimes))
            for n, template in templates.items():
                own = ears[n].hear(out)
                inputs = tuple(
                    own + tuple(chain["states"][z] if s == driver else out[s] for s in ears[n].shared) for z in regimes
                )
                state[n], log = follow(template, state[n], inputs, after[n])
                logs += log
            belief = belief * np.exp(logs - logs.max())
            total += logs.max() + math.log(belief.sum())
            belief = belief / belief.sum() @ moves
        cells += len(outs) * len(templates)
    return total / cells


def write_observations(runs, path):
    with open(path, "w", newline="", encoding="utf-8") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(["run", "time", *runs[0]])
        for r, run in enumerate(runs):
            out.writerows([r, t, *step] for t, step in enumerate(zip(*run.values())))


def read_observations(path, bins=None):
    runs = {}
    with open(path, newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            run = runs.setdefault(line.pop("run", None), {})
            line.pop("time", None)
            for node, output in line.items():
                run.setdefault(node, []).append(bin_of(bins, float(output)) if bins else output)
    return list(runs.values())


def unlearned(model):
    """The same network with its templates left to be learned."""
    templates = {
        name: {k: v for k, v in t.items() if k in ("aggregate", "shared")} for name, t in model["templates"].items()
    }
    return {**model, "templates": templates}
