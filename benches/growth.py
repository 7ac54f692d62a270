"""Every command at one size and at ten times that: as a process, as a call of the library, and from Python."""

import json
import sys
from collections.abc import Iterator

from bench import Bench, cost, flags, table
from measure import Measured, measure
from tasks import Task, tasks

#: Prints the seconds that one call takes, with its files read and written. `library.rs` does the same in Rust.
PYTHON = """
import json, sys, time, ioanet
name, arguments, options, output = json.loads(sys.argv[1])
if "const" in options:
    options["const"] = dict([options["const"].split("=")])
if output and name in ("simulate", "show", "export"):
    name, arguments, output = name.replace("simulate", "simulate_to"), [*arguments, output], None
began = time.perf_counter()
result = getattr(ioanet, name)(*arguments, **options)
if output:
    (result.save if name == "learn" else result.plot)(output)
print(time.perf_counter() - began)
"""


def as_command(bench: Bench, task: Task) -> Measured:
    flag = "--plot" if task.command in ("check", "forecast", "influence") else "-o"
    written = [flag, bench.folder / task.output] if task.output else []
    return measure(bench.command(task.command, *task.arguments, *flags(task.options), *written))


def as_call(bench: Bench, task: Task, *caller: object) -> str:
    call = [
        task.command,
        task.arguments,
        task.options | {"seed": bench.seed},
        task.output and bench.folder / task.output,
    ]
    return f"{float(measure([*caller, json.dumps(call, default=str)]).output):.2g} s"


def growth(bench: Bench) -> None:
    callers: list[list[object]] = [[bench.binary.parent / "examples" / "library"], [sys.executable, "-c", PYTHON]]

    def rows() -> Iterator[list[object]]:
        for name, full, make in tasks(bench):
            if bench.only in name:
                size = max(2, full // 20) if bench.small else full
                small, large = as_command(bench, make(size)), as_command(bench, task := make(10 * size))
                calls = [as_call(bench, task, *caller) for caller in callers]
                yield [name, f"{size:,}", cost(small), cost(large), f"{large.seconds / small.seconds:.1f}", *calls]

    heads = ["what grows", "size", "command", "at ten times the size", "growth", "library", "Python"]
    table("Each command at ten times the size", heads, rows())
