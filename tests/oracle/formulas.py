"""Random formulas, their text, and their meaning on a finite word, straight from the definition.

A formula is a nested tuple. A word is a sequence of letters, and a letter has the truth of each atom.
"""

import network

UNBOUNDED = ("", 0, None)


def random_atoms(rng, model, count):
    """Conditions on one step, each as its text and a function of the nodes' outputs."""
    nodes = [name for name, node in model["nodes"].items() if not node.get("hidden")]

    def test():
        node = rng.choice(nodes)
        output = rng.choice(network.outputs(model, node))
        return f"{node}={output}", lambda out: out[node] == output

    def counting():
        output, least = rng.choice(network.outputs(model, rng.choice(nodes))), rng.randint(1, len(nodes) // 2 + 1)
        return f"count({output})>={least}", lambda out: sum(out[node] == output for node in nodes) >= least

    def exactly_one():
        (a, is_a), (b, is_b), (c, is_c) = test(), test(), test()
        return f"count({a}, {b} & {c})=1", lambda out: is_a(out) + (is_b(out) and is_c(out)) == 1

    return [rng.choice([test, test, test, counting, exactly_one])() for _ in range(count)]


def random_window(rng, most):
    """A step bound that ends by step `most`: its text, its first step and its last."""
    last = rng.randint(0, most)
    first = rng.randint(0, last)
    spellings = [(f"<={last}", 0, last), (f"<{last + 1}", 0, last), (f"={last}", last, last)]
    return rng.choice([*spellings, spellings[0], (f"[{first},{last}]", first, last)])


def random_bounded(rng, atoms, horizon, depth=3):
    """A formula that looks at most `horizon` steps ahead."""
    if depth == 0:
        return ("atom", rng.randrange(atoms))
    kind = rng.choice(["!", "&", "|", "=>", "<=>", "X", "X", "F", "F", "G", "U", "U", "W", "R"])
    if kind in ("!", "&", "|", "=>", "<=>"):
        return (kind, *(random_bounded(rng, atoms, horizon, depth - 1) for _ in range(1 if kind == "!" else 2)))
    window = random_window(rng, horizon)
    operands = [random_bounded(rng, atoms, horizon - window[2], depth - 1) for _ in range(1 if kind in "XFG" else 2)]
    return (kind, window, *operands)


def random_unbounded(rng, atoms, operators):
    """A formula with this many temporal operators, most of them without a bound."""
    if operators == 0:
        atom = ("atom", rng.randrange(atoms))
        return atom if rng.random() < 0.7 else ("!", atom)
    kind = rng.choice(["!", "&", "|", "X", "F", "F", "G", "G", "U", "U", "W", "R"])
    if kind == "!":
        return (kind, random_unbounded(rng, atoms, operators))
    left = rng.randint(0, operators - 1)
    if kind in "&|":
        return (kind, random_unbounded(rng, atoms, left), random_unbounded(rng, atoms, operators - left))
    window = ("", 1, 1) if kind == "X" else UNBOUNDED if rng.random() < 0.85 else ("<=2", 0, 2)
    sizes = [operators - 1] if kind in "XFG" else [left, operators - 1 - left]
    return (kind, window, *(random_unbounded(rng, atoms, size) for size in sizes))


def text(formula, atoms):
    kind, *rest = formula
    if kind == "atom":
        return f"({atoms[rest[0]][0]})"
    if kind in ("!", "&", "|", "=>", "<=>"):
        operands = [text(operand, atoms) for operand in rest]
        return f"(!{operands[0]})" if kind == "!" else f"({operands[0]} {kind} {operands[1]})"
    (bound, _, last), *operands = rest
    operands = [text(operand, atoms) for operand in operands]
    if kind == "X":
        return f"(X^{last} {operands[0]})"
    return f"({kind}{bound} {operands[0]})" if kind in "FG" else f"({operands[0]} {kind}{bound} {operands[1]})"


def for_storm(formula):
    """The same formula with the operators that Storm has: no `W`, no `R`, and step bounds written out."""
    kind, *rest = formula
    if kind == "atom":
        return formula
    if kind in ("!", "&", "|"):
        return (kind, *map(for_storm, rest))
    window, *operands = rest
    a, b = for_storm(operands[0]), for_storm(operands[-1])
    if kind == "X" or (window == UNBOUNDED and kind in "FGU"):
        return (kind, window, a) if kind in "XFG" else (kind, window, a, b)
    if window == UNBOUNDED:
        if kind == "W":
            return ("|", ("U", window, a, b), ("G", window, a))
        return ("!", ("U", window, ("!", a), ("!", b)))
    unrolled = ("|", a, b) if kind == "W" else b
    for _ in range(window[2]):
        later = ("X", ("", 1, 1), unrolled)
        until = ("|", b, ("&", a, later))
        unrolled = {"F": ("|", b, later), "G": ("&", b, later), "R": ("&", b, ("|", a, later))}.get(kind, until)
    return unrolled


def holds(formula, word, at=0):
    kind, *rest = formula
    if kind == "atom":
        return word[at][rest[0]]
    if kind in ("!", "&", "|", "=>", "<=>"):
        a, b = holds(rest[0], word, at), holds(rest[-1], word, at)
        return {"!": not a, "&": a and b, "|": a or b, "=>": b or not a, "<=>": a == b}[kind]
    (_, first, last), *operands = rest
    a, b = ([holds(operand, word, at + step) for step in range(last + 1)] for operand in (operands[0], operands[-1]))
    window = range(first, last + 1)
    until = any(b[step] and all(a[:step]) for step in window)
    always = all(a[first:])
    release = all(b[step] or any(a[:step]) for step in window)
    return {"X": a[last], "F": any(a[first:]), "G": always, "U": until, "W": until or always, "R": release}[kind]
