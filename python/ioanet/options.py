"""The keyword arguments that several calls share. Each means what the command's option of that name does."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from ioanet import _tables
from ioanet._job import Job, Progress
from ioanet._tables import Edges, Nodes, Path, Table

if TYPE_CHECKING:
    from concurrent.futures import Executor

#: One whole number, several, or a range as the command spells it: "0:50", "0:5:50".
Numbers: TypeAlias = int | str | Iterable[int]


class Resources(TypedDict, total=False):
    """What every call takes."""

    seed: int
    threads: int
    #: Bytes, or a size such as "8GB".
    memory: int | str
    #: Whether to show a bar, or a function of the task, the units done, and their total (0 if it is unknown).
    progress: bool | Progress


class Tables(Resources, total=False):
    """The network to put the templates on, and how tables are read."""

    edges: Edges
    nodes: Nodes
    undirected: bool
    bins: str
    categories: bool
    run_column: str
    time_column: str
    node_column: str
    output_column: str
    time_format: str
    time_step: str | int
    time_zone: str
    decimal: Literal["point", "comma"]
    case: Literal["ignore", "keep"]
    encoding: str
    sheet: str


class Starting(Tables, total=False):
    """Where the network stands at step 0."""

    #: Observations to replay.
    from_: Table
    #: The time in them to stop at.
    at: object
    #: The state of some nodes, "*" standing for all others.
    start: str | Mapping[Any, Any]


class Estimating(Starting, total=False):
    """The engine, and how precise it must be if it simulates."""

    engine: Literal["auto", "exact", "simulate"]
    error: float
    confidence: float


class Spreading(TypedDict, total=False):
    """Where simulation, uncertainty and folds are done. The answers do not depend on it."""

    executor: Executor
    #: About how many parts the executor runs at once; by default, this machine's cores.
    workers: int


class Asking(Starting, total=False):
    """Properties beside those that are given as arguments, and the values of their constants."""

    props: Path
    const: Mapping[str, Numbers]


class Checking(Asking, Estimating, Spreading, total=False):
    """What `check` takes."""

    relative_error: float
    max_steps: int
    uncertainty: bool
    against: Table
    #: The file to write the best strategy to, and one to follow.
    strategy: Path
    follow: Path


class Learning(Tables, Spreading, total=False):
    """What `learn` takes."""

    method: Literal["search", "alergia"]
    epsilon: float | Literal["bic", "cv"]
    share: Literal["all", "structure", "none"]
    aggregate: str
    driver: int | Literal["auto", "none"]
    shared: str | Iterable[str]
    find_inputs: int
    folds: int


def whole_numbers(values: Numbers) -> str | list[int]:
    """`values` as the native code takes them."""
    if isinstance(values, str):
        return values
    return [int(values)] if isinstance(values, int | numbers.Integral) else list(values)


def names(values: Any) -> list[str]:
    """One name or several, as text."""
    return (
        [str(name) for name in values]
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [str(values)]
    )


def prepare(given: Mapping[str, Any], allowed: Any) -> tuple[Job, dict[str, Any]]:
    """The job and the native options for the keyword arguments `given`, which must be keys of `allowed`."""
    if unknown := given.keys() - allowed.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options = {key: value for key, value in given.items() if value is not None}
    job = Job(*map(options.get, ("threads", "memory", "progress", "executor", "workers")))
    options["edges"], options["nodes"], options["undirected"] = _tables.wiring(
        options.get("edges"), options.get("nodes"), options.get("undirected", False)
    )
    conversions: dict[str, Any] = {
        "from_": lambda table: _tables.observations(table, options.get("time_column")),
        "against": lambda table: _tables.observations(table, options.get("time_column")),
        "at": str,
        "time_step": str,
        "shared": names,
        "start": lambda start: start if isinstance(start, str) else [(str(a), str(b)) for a, b in start.items()],
        "const": lambda constants: [(name, whole_numbers(values)) for name, values in constants.items()],
    }
    return job, {key: conversions[key](value) if key in conversions else value for key, value in options.items()}
