"""What the command prints for people: the summary, the sketch of a sweep, and shell completions."""

import os
import subprocess
from pathlib import Path

import network

RAINFALL = Path(__file__).parents[2] / "examples" / "rainfall" / "model.toml"


def printed(*arguments):
    return subprocess.run([os.environ["IOANET"], *arguments], capture_output=True, text=True, check=True).stdout


def test_the_summary_has_every_row_and_marks_guessed_ones(ioanet, tmp_path):
    model = network.load(RAINFALL)
    rows = model["templates"]["station"]["transitions"]
    rows[0]["seen"], rows[1]["seen"] = 0, 3
    network.save(model, path := tmp_path / "model.toml")
    summary = ioanet("show", path)
    station = summary["templates"]["station"]
    assert (summary["nodes"], summary["edges"], station["states"], station["transitions"]) == (10, 10, 3, 10)
    assert [(it["from"], it["on"], it["seen"]) for it in station["rows"]] == [
        (it["from"], [it["on"]], it["seen"]) for it in rows
    ]
    assert "1 thin, 1 guessed" in printed("show", path)


def test_a_rising_sweep_is_sketched_from_bottom_left_to_top_right():
    text = printed("check", RAINFALL, "P=? [ F<=L count(rain)>=7 ]", "--const", "L=0:30")
    dots = [[at for at, c in enumerate(line) if "\u2800" < c <= "\u28ff"] for line in text.splitlines()]
    leftmost = [line[0] for line in dots if line]
    assert len(leftmost) > 5
    assert leftmost == sorted(leftmost, reverse=True)


def test_bash_completes_an_option():
    ask = 'COMP_WORDS=(ioanet export --temp); COMP_CWORD=2; _ioanet ioanet --temp export; echo "${COMPREPLY[@]}"'
    done = subprocess.run(
        ["bash"], input=printed("completions", "bash") + ask, capture_output=True, text=True, check=True
    )
    assert done.stdout == "--template\n"
