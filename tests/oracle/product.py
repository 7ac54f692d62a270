"""The slow, obvious checker: the whole product as a matrix, and a sum over every word."""

import itertools
import math

import formulas
import numpy as np

import network


class Product:
    def __init__(self, model):
        self.model, self.nodes = model, list(model["nodes"])
        self.templates = [network.template_of(model, node) for node in self.nodes]
        totals = tuple((0,) * len(network.wiring(model, node)[1]) for node in self.nodes)
        starts = {(states, totals): p for states, p in joint(network.initial(t) for t in self.templates)}
        index = {state: at for at, state in enumerate(starts)}
        self.states, actions, self.first_actions = list(starts), [], []
        for state in self.states:
            self.first_actions.append(len(actions))
            for action in self.actions(state):
                for target in action:
                    if index.setdefault(target, len(index)) == len(self.states):
                        self.states.append(target)
                actions.append(action)
        self.start = np.array([starts.get(state, 0) for state in self.states])
        self.matrix = np.zeros((len(actions), len(self.states)))
        for line, action in zip(self.matrix, actions, strict=True):
            line[[index[target] for target in action]] = list(action.values())

    def outputs(self, state):
        return {node: t["states"][q] for node, t, q in zip(self.nodes, self.templates, state[0], strict=True)}

    def actions(self, state):
        """One distribution over next states for each way to make the choices."""
        out, options, totals = self.outputs(state), [], []
        for node, template, local, counted in zip(self.nodes, self.templates, *state, strict=True):
            ear = network.Ear(self.model, node)
            ear.totals = list(counted)
            row = network.row(template, local, ear.hear(out) + tuple(out[shared] for shared in ear.shared))
            options.append([row["to"]] if "to" in row else [{target: 1.0} for target in row["choose"]])
            caps = [math.floor(float(a["bins"].split()[-3])) + 1 if a["kind"] == "total" else 0 for a in ear.aggregates]
            totals.append(tuple(map(min, ear.totals, caps)))
        return [{(states, tuple(totals)): p for states, p in joint(rows)} for rows in itertools.product(*options)]

    def probability(self, formula, atoms, horizon, best=np.maximum):
        letters = [tuple(bool(test(self.outputs(state))) for _, test in atoms) for state in self.states]
        masks = {letter: np.array([it == letter for it in letters]) for letter in set(letters)}

        def after(word):
            if len(word) > horizon:
                return float(formulas.holds(formula, word))
            return best.reduceat(self.matrix @ entering(word), self.first_actions)

        def entering(word):
            return sum(mask * after((*word, letter)) for letter, mask in masks.items())

        return float(self.start @ entering(()))


def joint(distributions):
    for pairs in itertools.product(*(distribution.items() for distribution in distributions)):
        yield tuple(state for state, _ in pairs), math.prod(p for _, p in pairs)
