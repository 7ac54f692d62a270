"""Inputs just past each stated limit and just inside it, and a way to run them under a cap on memory."""

import gzip
import io
import os
import subprocess
import time
import zipfile
from pathlib import Path

COIN = """format = 1
[templates.coin]
initial = "h"
states = { h = "h", t = "t" }
transitions = [{ from = "h", to = { h = 0.5, t = 0.5 } }, { from = "t", to = { h = 0.25, t = 0.75 } }]
"""
FOLLOWER = COIN.replace("[{", '[{ from = "h", on = "t", to = { h = 0.1, t = 0.9 } }, {')


def joined(pattern, count, separator=""):
    return separator.join(pattern.format(i=i, next=(i + 1) % count) for i in range(count))


def coins(count):
    return COIN + "[nodes]\n" + joined('n{i} = {{ template = "coin" }}\n', count)


def ring(count):
    return FOLLOWER + "[nodes]\n" + joined('n{i} = {{ template = "coin", inputs = ["n{next}"] }}\n', count)


def cycle(states):
    """One node that steps through so many states."""
    names, rows = joined('{i}="h"', states, ","), joined('{{from="{i}",to="{next}"}}', states, ",")
    return (
        f'format=1\n[templates.c]\ninitial="0"\nstates={{{names}}}\ntransitions=[{rows}]\n[nodes]\nn0={{template="c"}}'
    )


def listener(sources):
    """One node with two states that tells 2^sources inputs apart."""
    rows = "".join(f'{{ from = "h", on = {[side] * sources}, to = "{side}" }}, ' for side in "ht")
    template = COIN.removeprefix("format = 1").replace("coin", "ear").replace("[{", f"[{rows}{{")
    return f"{coins(sources)}ear = {{ template = 'ear', inputs = {[f'n{i}' for i in range(sources)]} }}{template}"


def clocks(*periods):
    """Nodes that count steps, whose product is one cycle."""
    parts = [cycle(period).replace("s.c]", f"s.c{period}]").split("\n")[1:5] for period in periods]
    nodes = "".join(f'n{period} = {{ template = "c{period}" }}\n' for period in periods)
    return "\n".join(["format=1", *(line for part in parts for line in part), "[nodes]", nodes])


def doubling(levels):
    """Labels, each of which is twice the one before."""
    labels = "".join(f"""l{i + 1} = '"l{i}" <=> "l{i}"'\n""" for i in range(levels))
    return f'{coins(2)}[labels]\nl0 = "n0=h"\n{labels}'


def wide(nodes, rows):
    row = lambda step: ",".join("ht"[(node * 7 + step * step) % 3 % 2] for node in range(nodes))
    return "\n".join([joined("n{i}", nodes, ","), *map(row, range(rows))])


def skipping(rows, nodes=1):
    """A few rows, and one more so much later."""
    return f"time,{joined('n{i}', nodes, ',')}\n" + "".join(f"{time}{',h' * nodes}\n" for time in (0, 1, 2, rows - 1))


def outputs(count):
    return "n0\n" + joined("o{i}\n", count)


def query(formula):
    return f"P=? [ {formula} ]"


def packed(megabytes):
    return gzip.compress(b"n0\n") + gzip.compress((b" " * 998 + b"h\n") * 1000) * megabytes


def workbook(size):
    """An archive whose directory says that it unpacks to so many bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.filelist[0].file_size = size
    return buffer.getvalue()


# For each case: words of the refusal, the command, and what makes the file that it calls `a`. `coins` has two nodes.
# Under the cap the memory budget comes before some limits; `--memory` lifts it where nothing is taken before the limit.
PAST = {
    "states times inputs": ("pairs of state and input", "ioanet simulate a -o out", lambda: listener(26)),
    "model file": ("limit of 500 MB", "truncate -s 500000001 a; ioanet show a"),
    "properties file": ("limit of 500 MB", "truncate -s 500000001 a; ioanet check coins --props a"),
    "strategy file": ("limit of 500 MB", "truncate -s 500000001 a; ioanet check coins 'P=? [ n0=h ]' --follow a"),
    "trace file": ("limit of 500 MB", "truncate -s 500000001 a; ioanet learn a --traces -o out"),
    "endless file": ("limit of 500 MB", "ioanet show /dev/zero"),
    "nesting": ("limit of 200", "ioanet check coins --props a", lambda: query("!" * 200 + "n0=h")),
    "atoms": ("limit on size", "ioanet check coins --props a", lambda: query("n0=h|" * 999_999 + "n0=t")),
    "atoms of labels": ("limit on size", "ioanet show a", lambda: doubling(18)),
    "operators": ("limit is 1000", "ioanet check coins --props a", lambda: query(joined("(X^{i} n0=h)", 1002, "&"))),
    "unbounded": ("limit is 64", "ioanet check coins --props a", lambda: query(joined("(F>={i} n0=h)", 65, "&"))),
    "step bound": ("limit is 5000000", "ioanet check coins 'P=? [ F<=5000001 n0=h ]'"),
    "steps followed": ("5000000", "ioanet check coins 'P=? [ F n0=t ]' --max-steps 5000001"),
    "steps ahead": ("5000000", "ioanet forecast coins --steps 5000001"),
    "steps simulated": ("5000000", "ioanet simulate coins --steps 5000001 -o out"),
    "sweep": ("limit is 100000", "ioanet check coins 'P=? [ F<=L n0=h ]' --const L=0:100000"),
    "exact nodes": ("2000 connected", "ioanet check a 'S=? [ n0=h ]'", lambda: ring(2001)),
    "runs": ("1000000000000", "ioanet simulate coins --runs 1000000000001 -o out"),
    "runs of a check": ("1e12", "ioanet check coins 'P=? [ X n0=h ]' --engine simulate --error 9e-7"),
    "influence": ("20000000", "ioanet influence a --output h --steps 1:2001 --memory 9GB", lambda: ring(100)),
    "training steps": ("budget", "ioanet learn a -o out", lambda: skipping(2_000_001, 1000)),
    "learned edges": ("too many inputs and outputs", "ioanet learn a --categories -o out", lambda: outputs(4096)),
    "regimes": ("limit of 32", "ioanet learn a --driver 33 -o out", lambda: wide(3, 9)),
    "find inputs": ("at most 20000", "ioanet learn a --find-inputs 1 -o out", lambda: wide(20_001, 3)),
    "exported transitions": ("100000000 transitions", "ioanet export a -o out.drn --memory 9GB", lambda: coins(14)),
    "exported inputs": ("too many inputs", "ioanet export a --template ear -o out.dot", lambda: listener(21)),
    "exported property": (
        "limit of 1000000 bytes",
        "ioanet export coins --props a -o out.prism",
        lambda: query("(X n0=h) <=> (" * 15 + "X n1=h" + ")" * 15),
    ),
    "threads": ("limit of 1024", "ioanet check coins 'P=? [ X n0=h ]' --threads 1025"),
    "rows skipped": ("1000000000 rows", "ioanet learn a -o out", lambda: skipping(1_000_000_001)),
    "endless row": ("limit of 134 MB", "(echo n0; cat /dev/zero) | ioanet learn - -o out"),
    "name": ("limit of 100000 bytes", "ioanet learn a -o out", lambda: f"n0\nh\n{'t' * 100_001}\n"),
    "outputs": ("60000 outputs", "ioanet learn a --categories -o out", lambda: outputs(60_001)),
    "outputs of traces": ("65535", "ioanet learn a --traces -o out", lambda: joined("o,i/o{i}\n", 65_534)),
    "unpacked": ("unpacks past the limit", "ioanet learn a -o out", lambda: packed(101)),
    "workbook": ("limit of 1.0 GB", "ioanet learn a -o out", lambda: workbook(1_000_000_001)),
}

# These fill much of the budget before they are refused, so they run under one kind of cap only.
PAST_AND_LARGE = {
    "nodes": ("the network", "ioanet show coins --nodes a", lambda: "node\n" + "\n".join(map(str, range(20_000_001)))),
    "states": ("budget|limit of 2000000", "ioanet show a", lambda: cycle(2_000_001)),
    "obligations": ("automaton", "ioanet check coins 'P=? [ G<=3000 X^2600 n0=h ]' --engine exact"),
    "automaton": ("automaton", "ioanet check coins 'P=? [ G<=100 (n0=h => X^40 n1=h) ]' --engine exact"),
    "exported states": ("2000000 states", "ioanet export a -o out.drn", lambda: clocks(1414, 1415)),
    # Only its first tenth holds rows, since it must be refused before the rest is read.
    "rows": ("the table", "truncate -s 2000000005 a; ioanet learn a -o out", lambda: "n0\n" + "h\n" * 100_000_000),
}

# Each of these works, or is refused for want of memory.
INSIDE = {
    "states": ("ioanet show a", lambda: cycle(200_000)),
    "states times inputs": ("ioanet simulate a -o out", lambda: listener(25)),
    "model file": ("(cat coins; yes '# remark' | head -c 100000000) | ioanet show /dev/stdin",),
    "properties file": ("yes 'P=? [ X n0=h ]' | head -n 7000000 | ioanet check coins --props /dev/stdin",),
    "nesting": ("ioanet check coins --props a --threads 1", lambda: query("(X " * 99 + "n0=h" + ")" * 99)),
    "atoms": ("ioanet check coins --props a", lambda: query("n0=h|" * 999_000 + "n0=t")),
    "atoms of labels": ("ioanet check a 'P=? [ \"l17\" ]'", lambda: doubling(17)),
    "operators": ("ioanet check coins --props a --threads 1", lambda: query(joined("(X^{i} n0=h)", 1001, "&"))),
    "unbounded": ("ioanet check coins --props a", lambda: query(joined("(F>={i} n0=h)", 64, "&"))),
    "steps simulated": ("ioanet simulate a --steps 5000000 -o /dev/stdout", lambda: coins(1)),
    "sweep": ("ioanet check coins 'P=? [ F<=L n0=h ]' --const L=1:100000",),
    "sweeps": ("ioanet export coins --props a --const L=1:100000 -o out.prism", lambda: query("F<=L n0=h") * 1000),
    "exact nodes": ("ioanet check a 'S=? [ n0=h ]' --threads 1", lambda: ring(2000)),
    "influence": ("ioanet influence a --output h --steps 1:2000", lambda: ring(100)),
    "training steps": ("ioanet learn a -o out", lambda: skipping(45_000, 1000)),
    "learned edges": ("ioanet learn a --categories -o out", lambda: outputs(4000)),
    "regimes": ("ioanet learn a --driver 32 -o out", lambda: wide(3, 9)),
    "rows skipped": ("ioanet learn a -o out", lambda: skipping(1_000_000_000)),
    "unpacked": ("ioanet learn a -o out", lambda: packed(99)),
}


def capped(folder, cap, command, make=None):
    """Runs a shell command in `folder` under `ulimit`, and gives its status, standard error and seconds."""
    (folder / "coins").write_text(coins(2))
    if make:
        content = make()
        (folder / "a").write_bytes(content if isinstance(content, bytes) else content.encode())
    # Each thread reserves address space, so the number of cores must not decide what fits.
    environment = {"PATH": f"{Path(os.environ['IOANET']).parent}:{os.environ['PATH']}", "RAYON_NUM_THREADS": "2"}
    script, began = ["sh", "-c", f"ulimit {cap}; {command}"], time.perf_counter()
    done = subprocess.run(
        script, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    seconds = time.perf_counter() - began
    (folder / "a").unlink(missing_ok=True)
    return done.returncode, done.stderr.decode(), seconds
