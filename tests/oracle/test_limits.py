"""Each stated limit, under a cap of 2 GB on memory: past it a refusal with a remedy, and inside it no abort."""

import itertools
import os
import re

import pytest

from extremes import INSIDE, PAST, PAST_AND_LARGE, capped


@pytest.mark.parametrize(
    ("name", "cap"), [*itertools.product(PAST, ["-v", "-d"]), *itertools.product(PAST_AND_LARGE, ["-v"])]
)
def test_input_past_a_limit_is_refused(tmp_path, name, cap):
    words, *case = (PAST | PAST_AND_LARGE)[name]
    status, message, _ = capped(tmp_path, f"{cap} 2000000", *case)
    assert status == 3, message
    assert re.search(f"error: .*({words})(?s:.*)\nhelp: .", message), message
    assert len(message) < 2000
    assert os.listdir(tmp_path) == ["coins"]


@pytest.mark.parametrize("name", INSIDE)
def test_input_inside_a_limit_works_or_is_past_the_budget(tmp_path, name):
    status, message, _ = capped(tmp_path, "-v 2000000", *INSIDE[name])
    assert status == 0 or (status == 3 and "the budget is" in message), message


def test_memory_that_runs_out_inside_the_budget_is_a_limit_too(tmp_path):
    command = "(echo node; seq 20000000) | ioanet show coins --nodes - --memory 9GB"
    status, message, _ = capped(tmp_path, "-d 100000", command)
    assert (status, message.splitlines()[0]) == (3, "error: the job ran out of memory")
