"""Whatever happens to a command that writes, the old file is kept and no panic is printed."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "examples/rainfall/model.toml"
# Each command ends in the file that it writes.
WRITERS = [
    "demo --runs 20 -o old.html",
    "learn rain.csv -o old.toml",
    "simulate model.toml -o old.csv",
    *(f"show model.toml -o old.{kind}" for kind in ("svg", "png", "dot", "html")),
    *(f"export choosing.toml --to {kind} -o old" for kind in ("prism", "drn", "aalpy")),
    "check choosing.toml 'Pmax=? [ F<=5 u1=share ]' --strategy old.json",
    "check model.toml 'P=? [ X Acopiara=rain ]' --plot old.svg",
    "forecast model.toml --plot old.svg",
    "influence model.toml --output rain --plot old.svg",
]
PRINTERS = [*WRITERS[1:], "show model.toml", "score model.toml rain.csv", "completions bash"]


@pytest.fixture
def run(ioanet, tmp_path):
    """Runs a command among its inputs, and gives its status and its standard error."""
    shutil.copy(MODEL, tmp_path)
    shutil.copy(ROOT / "examples/social/choosing.toml", tmp_path)
    ioanet("simulate", MODEL, "--steps", 20, "-o", tmp_path / "rain.csv")

    def run(command, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
        done = subprocess.run(
            [os.environ["IOANET"], *shlex.split(command)], cwd=tmp_path, text=True, check=False, **options
        )
        return done.returncode, done.stderr

    return run


def allow_few_bytes():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_and_a_kill_in_mid_write_keep_the_old_file(run, tmp_path, command):
    (old := tmp_path / command.split()[-1]).write_text("old")
    before = set(tmp_path.iterdir())
    # Python ignores the signal for a file that is too large, so a child that inherits this sees its write fail.
    status, message = run(command, preexec_fn=allow_few_bytes, restore_signals=False)
    assert status == 2 and f"error: cannot write {old.name}" in message and "panic" not in message
    assert old.read_text() == "old" and set(tmp_path.iterdir()) == before
    assert run(command, preexec_fn=allow_few_bytes)[0] == -signal.SIGXFSZ
    assert old.read_text() == "old"


@pytest.mark.parametrize("command", PRINTERS)
def test_a_closed_pipe_is_no_error_and_a_full_device_is_one(run, tmp_path, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed, open("/dev/full", "w") as full:
        assert run(command, stdout=closed, stderr=closed)[0] == 0
        assert command not in WRITERS or (tmp_path / command.split()[-1]).stat().st_size > 0
        status, message = run(command, stdout=full)
    assert status == 2 and "error: cannot write standard output" in message and "panic" not in message


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("learn absent.csv -o nowhere/model.toml", "its folder does not exist"),
        ("simulate model.toml -o -", "names no file to write"),
        ("demo --runs 0 -o report.txt", "does not tell what to draw"),
        ("export model.toml rain.csv -o rain.prism", "write --props rain.csv"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(run, command, words):
    status, message = run(command)
    assert status == 2 and words in message


def test_no_command_writes_over_a_file_that_it_reads(ioanet, tmp_path):
    model, edges = (
        Path(shutil.copy(ROOT / "examples/social" / name, tmp_path)) for name in ("choosing.toml", "ring.csv")
    )
    before = model.read_bytes(), edges.read_bytes()
    for arguments in [
        ["simulate", ROOT / "examples/social/model.toml", "--edges", edges, "-o", edges],
        ["check", model, "Pmax=? [ F u1=share ]", "--strategy", model],
    ]:
        assert "would replace" in ioanet(*arguments, status=2)
    assert (model.read_bytes(), edges.read_bytes()) == before
