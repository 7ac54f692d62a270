"""What the calls give back. Each result prints as the command does, and `to_dict` is the command's JSON."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ioanet import _core
from ioanet._core import Picture
from ioanet.errors import InputError

if TYPE_CHECKING:
    import pandas

    from ioanet._tables import Path


def _frame(records: Any) -> pandas.DataFrame:
    import pandas as pd

    return pd.DataFrame(records)


class Result:
    """The result of any call."""

    def __init__(self, outcome: _core.Outcome) -> None:
        self._outcome = outcome

    @cached_property
    def _data(self) -> dict[str, Any]:
        return self._outcome.data()

    @cached_property
    def _text(self) -> str:
        return self._outcome.text()

    @cached_property
    def _picture(self) -> Picture | None:
        return self._outcome.picture()

    def __getstate__(self) -> dict[str, Any]:
        return {"_data": self._data, "_text": self._text, "_picture": self._picture}

    def __repr__(self) -> str:
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """Everything in the result, as the command's --json has it."""
        return self._data


class Drawn(Result):
    """A result that has a picture."""

    #: In a notebook, a longer text is left out beside the picture.
    _SHOWN_LINES = 15

    def plot(self, path: Path | None = None) -> Picture:
        """The picture, with its bounds. It is also saved, if an .svg or .png `path` is given."""
        assert self._picture is not None
        if path is not None:
            self._picture.save(path)
        return self._picture

    def _repr_html_(self) -> str:
        text = f"<pre>{html.escape(self._text)}</pre>" if self._text.count("\n") < self._SHOWN_LINES else ""
        return text + self.plot().svg()


@dataclass(frozen=True)
class Against:
    """A prediction beside what happened."""

    observed: float
    expected: float
    range: tuple[float, float]
    windows: int
    agrees: bool


@dataclass(frozen=True)
class Answer:
    """The answer to one property at one value of its constants. `lower` and `upper` enclose the true value."""

    property: str
    constants: dict[str, int]
    engine: str
    value: float
    lower: float
    upper: float
    name: str | None = None
    #: For a simulated answer: how sure the bounds are, whether that is only approximate, and the runs behind them.
    confidence: float | None = None
    approximate: bool = False
    runs: int | None = None
    #: Whether a threshold holds; None if there is none, or it is undecided.
    holds: bool | None = None
    #: The probability that a run takes a guessed row before its verdict.
    guessed: float = 0.0
    #: Why the bounds are wider than was asked for.
    shortfall: str | None = None
    data_interval: tuple[float, float] | None = None
    against: Against | None = None

    @classmethod
    def _of(cls, data: dict[str, Any]) -> Answer:
        given = {name: value for name, value in data.items() if name in cls.__dataclass_fields__}
        given |= {key: float("nan" if data[key] is None else data[key]) for key in ("value", "lower", "upper")}
        if "data_interval" in data:
            given["data_interval"] = tuple(map(float, data["data_interval"]))
        if "against" in data:
            given["against"] = Against(**data["against"])
        return cls(**given)

    def __float__(self) -> float:
        return self.value


class Checked(Drawn):
    """The answers of `check`, as a sequence: in the order given, the last constant changing fastest."""

    @cached_property
    def results(self) -> list[Answer]:
        return [Answer._of(data) for data in self._data["results"]]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> Answer:
        return self.results[index]

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.results)

    def __bool__(self) -> bool:
        raise TypeError("a check has no truth of its own: ask for .holds, or for the .holds of each answer")

    def _only(self) -> Answer:
        if len(self) != 1:
            raise InputError(f"there are {len(self)} answers, not one\nhelp: index them, or use .to_frame()")
        return self[0]

    @property
    def value(self) -> float:
        """The value of the one answer."""
        return self._only().value

    @property
    def holds(self) -> bool | None:
        """Whether the one threshold holds; None if it is undecided."""
        return self._only().holds

    def to_frame(self) -> pandas.DataFrame:
        """One row for each answer, and a column for each constant."""

        def row(answer: Answer) -> dict[str, Any]:
            cells = {key: value for key, value in vars(answer).items() if value is not None}
            constants = {f"{name}_" if name in cells else name: n for name, n in cells.pop("constants").items()}
            against = vars(cells.pop("against")) if answer.against else {}
            return {"property": answer.property, **constants, **cells, **against}

        return _frame([row(answer) for answer in self])


class Study(Drawn):
    """A result with an entry for each node and step."""

    @cached_property
    def _columns(self) -> list[tuple[str, str, bytes, list[str] | None]]:
        return self._outcome.columns()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_columns": self._columns}

    def to_frame(self) -> pandas.DataFrame:
        """One row for each entry."""
        import numpy as np
        import pandas as pd

        columns = ((name, np.frombuffer(values, kind), labels) for name, kind, values, labels in self._columns)
        return _frame({name: it if labels is None else pd.Index(labels).take(it) for name, it, labels in columns})


class Forecast(Study):
    """The result of `forecast`: the probability of each node's each output, at each step."""

    @property
    def counts(self) -> pandas.DataFrame:
        """The expected number of nodes with each output, at each step."""
        return _frame(self._data["counts"])


class Influence(Study):
    """The result of `influence`: an entry for each source, target and step."""


class Score(Result):
    """The result of `score`."""

    @property
    def log_likelihood_per_step(self) -> float:
        """The mean over the observed cells, in natural logs."""
        return float(self._data["log_likelihood_per_step"])

    def to_frame(self) -> pandas.DataFrame:
        """Each node's share."""
        return _frame(self._data["nodes"])

    @property
    def impossible_steps(self) -> pandas.DataFrame:
        """The first cells that the model calls impossible."""
        return _frame(self._data["impossible_steps"])


class Summary(Result):
    """The templates of a model, with the data behind their rows."""

    @property
    def templates(self) -> dict[str, dict[str, Any]]:
        """For each template: its number of `states` and `transitions`, its `rows`, and more."""
        return dict(self._data["templates"])

    def to_frame(self) -> pandas.DataFrame:
        """One row for each row of each template."""
        return _frame([{"template": name, **row} for name, it in self.templates.items() for row in it["rows"]])


class Training(Summary):
    """What `learn` found."""

    @property
    def held_out(self) -> dict[str, Any] | None:
        """The score of each of the `folds`, and their `mean`; None unless folds were asked for."""
        return self._data.get("held_out")
