"""Turns frames, arrays and graphs into typed columns. What the cells mean is left to the library's one reader.

NumPy and pandas are imported on first use, so that the command starts at once.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from collections.abc import Sequence

    import networkx
    import numpy
    import pandas
    import polars

Path: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = "Path | pandas.DataFrame | polars.DataFrame | numpy.ndarray[Any, Any] | Mapping[str, Any]"
Edges: TypeAlias = "Table | networkx.Graph[Any] | Sequence[tuple[Any, Any]]"
Nodes: TypeAlias = "Table | Sequence[Any]"
#: A header, the kind of the values, the values, and the labels that they stand for.
Column: TypeAlias = tuple[str, str, Any, list[str]]
#: A path; or a name for errors, and columns.
Native: TypeAlias = Path | tuple[str, list[Column]]
#: Categorical types with their labels, by their identity. Holding a type keeps that its own.
Known: TypeAlias = dict[int, tuple[Any, list[str]]]

MISSING_INTEGER = -(2**63)


def observations(table: Table, time_column: str | None = None) -> Native:
    """A wide or long table. An array has the axes step and node, or run, step and node; its nodes are 0, 1, …"""
    if isinstance(table, str | os.PathLike):
        return table
    import numpy as np
    import pandas as pd

    if isinstance(table, np.ndarray) and table.ndim == 3:
        runs, steps, nodes = table.shape
        table = pd.DataFrame(table.reshape(-1, nodes)).assign(run=np.repeat(np.arange(runs), steps))
    if isinstance(table, pd.DataFrame) and isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        table = table.rename_axis(time_column or "time")
    return "the observations", _columns(table)


def wiring(edges: Edges | None, nodes: Nodes | None, undirected: bool) -> tuple[Native | None, Native | None, bool]:
    """The edges, the nodes, and whether edges run both ways. A graph gives all three."""
    if hasattr(edges, "is_directed"):
        graph: Any = edges
        templates = dict(graph.nodes(data="template"))
        if nodes is None:
            nodes = {"node": list(templates)}
            if any(template is not None for template in templates.values()):
                nodes["template"] = list(templates.values())
        edges, undirected = list(graph.edges()), undirected or not graph.is_directed()
    return _listed(edges, "the edges", ["source", "target"]), _listed(nodes, "the nodes", ["node"]), undirected


def _listed(table: Any, name: str, headers: list[str]) -> Native | None:
    if table is None or isinstance(table, str | os.PathLike):
        return table
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        import pandas as pd

        rows = table if len(headers) > 1 else {headers[0]: table}
        table = pd.DataFrame(rows, columns=headers)
    return name, _columns(table)


def _columns(table: Any) -> list[Column]:
    if type(table).__module__.startswith("polars"):
        return [_from_polars(series) for series in table.lazy().collect()]
    import numpy as np
    import pandas as pd

    frame = pd.DataFrame(table)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [_from_pandas(str(name), frame.index.get_level_values(str(name)), {}) for name in levels]
    # A table may have 100,000 columns, so what they have in common is done once.
    dtypes, known = list(frame.dtypes), Known()
    is_plain = [isinstance(dtype, np.dtype) and dtype.str == "<f8" for dtype in dtypes]
    numbers = iter(frame.iloc[:, is_plain].to_numpy().T)
    others = iter((frame.iloc[:, np.logical_not(is_plain)] if any(is_plain) else frame).items())
    for name, plain in zip(map(str, frame.columns), is_plain, strict=True):
        columns.append((name, "numbers", next(numbers), []) if plain else _from_pandas(name, next(others)[1], known))
    return columns


def _from_pandas(name: str, values: Any, known: Known) -> Column:
    import numpy as np
    import pandas as pd

    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    dtype = values.dtype
    if dtype.kind == "f" and dtype.itemsize == 8:
        return name, "numbers", values.to_numpy(np.float64, na_value=np.nan), []
    if dtype.kind == "i":
        whole = values if isinstance(dtype, np.dtype) else values.astype("Int64").fillna(MISSING_INTEGER)
        return name, "integers", whole.to_numpy(np.int64), []
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        return name, "instants", values.to_numpy("datetime64[us]").view(np.int64), []
    if isinstance(dtype, np.dtype) and dtype.kind == "m":
        return name, "numbers", values.to_numpy() / np.timedelta64(1, "s"), []
    # The rest goes as the text that a file would hold: a 32-bit 0.1 is then 0.1, and a time keeps its offset.
    if isinstance(dtype, pd.CategoricalDtype) and len(dtype.categories) <= len(values):
        if id(dtype) not in known:
            known[id(dtype)] = dtype, _spelled(dtype.categories)
        return name, "labels", values.array.codes.astype(np.int32), known[id(dtype)][1]
    codes, labels = pd.factorize(values)
    return name, "labels", codes.astype(np.int32), _spelled(labels)


def _spelled(labels: Any) -> list[str]:
    return [str(label) for label in (labels.to_timestamp() if labels.dtype.name.startswith("period") else labels).array]


def _from_polars(series: polars.Series) -> Column:
    import polars as pl

    name, dtype = series.name, series.dtype
    if dtype == pl.Float64:
        return name, "numbers", series.to_numpy(), []
    if dtype.is_signed_integer():
        return name, "integers", series.cast(pl.Int64).fill_null(MISSING_INTEGER).to_numpy(), []
    if dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None):
        return name, "instants", series.dt.epoch("us").fill_null(MISSING_INTEGER).to_numpy(), []
    texts = series.cast(pl.String)
    labels = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(pl.Enum(labels)).to_physical().cast(pl.Int32).fill_null(-1)
    return name, "labels", codes.to_numpy(), labels.to_list()


def frame(nodes: list[str], outputs: list[str], lengths: list[int], cells: bytes) -> pandas.DataFrame:
    """Simulated runs as a wide table."""
    import numpy as np
    import pandas as pd

    run = np.repeat(np.arange(len(lengths)), lengths)
    time = np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]
    codes, dtype = np.frombuffer(cells, np.uint16).reshape(len(nodes), -1), pd.CategoricalDtype(outputs)
    columns = {node: pd.Categorical.from_codes(row, dtype=dtype, validate=False) for node, row in zip(nodes, codes)}
    return pd.DataFrame({"run": run, "time": time, **columns}, copy=False)
