"""What the Python tests share: the command under test, and the real data."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def ioanet():
    """Runs the command with --json, checks its exit status, and gives what it printed, parsed."""

    def run(*arguments, status=0):
        command = [os.environ["IOANET"], *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of real observations."""
    if "IOANET_DATA" not in os.environ:
        pytest.skip("IOANET_DATA names no folder of real data")
    return Path(os.environ["IOANET_DATA"])
