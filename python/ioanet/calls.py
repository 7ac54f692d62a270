"""One function for each command. `ioanet.options` lists the keyword arguments that they share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Unpack

from ioanet import _core, _tables
from ioanet._job import Job
from ioanet._tables import Path, Table
from ioanet.errors import InputError
from ioanet.model import Model
from ioanet.options import (
    Asking,
    Checking,
    Estimating,
    Learning,
    Numbers,
    Resources,
    Starting,
    Tables,
    names,
    prepare,
    whole_numbers,
)
from ioanet.results import Checked, Forecast, Influence, Result, Score, Summary, Training

if TYPE_CHECKING:
    import pandas


def _native(job: Job, model: Model | Path) -> _core.Model:
    return model._native if isinstance(model, Model) else _core.Model.load(job, model)


@contextmanager
def _call(
    model: Model | Path, given: Mapping[str, Any], allowed: Any
) -> Iterator[tuple[Job, _core.Model, dict[str, Any]]]:
    """The job, the model as the options rewire it, and the options."""
    job, options = prepare(given, allowed)
    with job:
        native = _native(job, model)
        is_rewired = options["edges"] is not None or options["nodes"] is not None
        yield job, native.rewire(job, options) if is_rewired else native, options


def learn(
    observations: Table, *, network: Model | Path | None = None, traces: bool = False, **options: Unpack[Learning]
) -> Model:
    """Learns a network from a wide or long table of observations.

    The wiring comes from `edges` and `nodes`, from `network`, or from `find_inputs`. `bins` turns numbers into
    outputs, as in "dry <= 0 < rain". With `traces`, `observations` is a trace file of AALpy or jAlergia.
    The model's `training` tells what was found.
    """
    job, native = prepare(options, Learning)
    if traces:
        if network is not None or options.keys() & (Tables.__optional_keys__ - Resources.__optional_keys__):
            raise InputError("a trace file has its own network and format\nhelp: drop the options that describe those")
        native["traces"] = observations
    table = _tables.observations(observations, options.get("time_column"))
    with job:
        model, outcome = _core.learn(job, table, None if network is None else _native(job, network), native)
    return Model(model, Training(outcome))


def check(model: Model | Path, *properties: str, **options: Unpack[Checking]) -> Checked:
    """Answers properties, such as "P=? [ F<=L a=rain ]" with `const={"L": range(51)}`.

    A false threshold, or bounds that stay wide, raise nothing: see each answer's `holds` and `shortfall`.
    """
    if not properties and options.get("props") is None:
        raise InputError("there is no property to check\nhelp: give one, such as 'P=? [ F<=20 a=rain ]'")
    with _call(model, options, Checking) as (job, native, given):
        return Checked(_core.check(job, native, given | {"properties": properties}))


def forecast(model: Model | Path, steps: Numbers = range(1, 8), **options: Unpack[Estimating]) -> Forecast:
    """Each node's output probabilities some `steps` ahead, and the expected count of each output.

    `from_=observations` starts from the last row of those.
    """
    with _call(model, options, Estimating) as (job, native, given):
        return Forecast(_core.forecast(job, native, whole_numbers(steps), given))


def influence(
    model: Model | Path,
    output: str,
    steps: Numbers = range(1, 6),
    *,
    sources: str | Iterable[Any] = (),
    targets: str | Iterable[Any] = (),
    **options: Unpack[Estimating],
) -> Influence:
    """For each pair of nodes, how much the source's having `output` now raises the target's chance of it later."""
    with _call(model, options, Estimating) as (job, native, given):
        given |= {"sources": names(sources), "targets": names(targets)}
        return Influence(_core.influence(job, native, str(output), whole_numbers(steps), given))


def score(model: Model | Path, observations: Table, **options: Unpack[Tables]) -> Score:
    """The log-likelihood of `observations`, overall and by node."""
    with _call(model, options, Tables) as (job, native, given):
        return Score(_core.score(job, native, _tables.observations(observations, options.get("time_column")), given))


def _shape(runs: int, steps: int | None, mean_steps: float | None) -> dict[str, Any]:
    if steps is not None and mean_steps is not None:
        raise InputError("`steps` and `mean_steps` both say how long runs are\nhelp: give one of them")
    return {"runs": runs, "steps": steps, "mean_steps": mean_steps}


def simulate(
    model: Model | Path,
    *,
    runs: int = 1,
    steps: int | None = None,
    mean_steps: float | None = None,
    **options: Unpack[Starting],
) -> pandas.DataFrame:
    """Draws `runs` of `steps` rows (100 by default), or of geometric lengths, as a wide table."""
    with _call(model, options, Starting) as (job, native, given):
        return _tables.frame(*_core.simulate(job, native, given | _shape(runs, steps, mean_steps)))


def simulate_to(
    model: Model | Path,
    path: Path,
    *,
    runs: int = 1,
    steps: int | None = None,
    mean_steps: float | None = None,
    **options: Unpack[Starting],
) -> Result:
    """Streams the runs that `simulate` would draw to a file, in memory that does not grow with them."""
    with _call(model, options, Starting) as (job, native, given):
        return Result(_core.simulate_to(job, native, path, given | _shape(runs, steps, mean_steps)))


def show(model: Model | Path, path: Path | None = None, *properties: str, **options: Unpack[Checking]) -> Summary:
    """Summarises a model, and draws it to `path`: .svg, .png, .dot, or .html for the report with `properties`."""
    if (properties or options.keys() & {"props", "against"}) and not str(path).lower().endswith((".html", ".htm")):
        raise InputError("only the report shows answers\nhelp: give a path that ends in .html, or use `check`")
    with _call(model, options, Checking) as (job, native, given):
        if path is not None:
            title = os.path.basename(path if isinstance(model, Model) else model)
            _core.draw(job, native, path, title, given | {"properties": properties})
        return Summary(native.summary())


def export(
    model: Model | Path,
    path: Path,
    *properties: str,
    to: Literal["prism", "drn", "aalpy"] | None = None,
    template: str | None = None,
    **options: Unpack[Asking],
) -> Result:
    """Writes the model for PRISM, Storm or AALpy, and `properties` translated beside it."""
    with _call(model, options, Asking) as (job, native, given):
        return Result(
            _core.export(job, native, path, given | {"properties": properties, "to": to, "template": template})
        )


def demo(runs: int | None = None, **options: Unpack[Resources]) -> tuple[Model, Checked]:
    """Runs a whole study on built-in data. Gives the learned model on a new network, and its curve beside the truth."""
    job, native = prepare(options, Resources)
    with job:
        model, outcome = _core.demo(job, native | {"runs": runs})
    return Model(model), Checked(outcome)
