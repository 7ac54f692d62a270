"""Models: templates, and the network that wires copies of them together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from ioanet import _core
from ioanet._core import Picture
from ioanet._tables import Path
from ioanet.options import Resources, Tables, prepare
from ioanet.results import Summary, Training

if TYPE_CHECKING:
    import networkx


class Model:
    """A network of probabilistic I/O automata. It never changes. Get one from `learn`, `load` or `Model.parse`."""

    def __init__(self, native: _core.Model, training: Training | None = None) -> None:
        self._native = native
        #: What `learn` found, if the model comes from there.
        self.training = training

    @staticmethod
    def parse(text: str) -> Model:
        """The model in the text of a model file."""
        return Model(_core.Model(text))

    def save(self, path: Path) -> None:
        """Writes the model file."""
        self._native.save(path)

    def to_toml(self) -> str:
        """The text of the model file."""
        return self._native.text()

    @property
    def nodes(self) -> dict[str, str]:
        """The template of each node."""
        return dict(self._native.nodes())

    @property
    def edges(self) -> list[tuple[str, str]]:
        """Each source with the node that reads it."""
        return self._native.edges()

    def to_networkx(self) -> networkx.DiGraph[str]:
        """The network, each node with the attribute `template`."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from((node, {"template": template}) for node, template in self.nodes.items())
        graph.add_edges_from(self.edges)
        return graph

    def rewire(self, **options: Unpack[Tables]) -> Model:
        """The same templates on the network that `edges` and `nodes` give."""
        job, native = prepare(options, Tables)
        with job:
            return Model(self._native.rewire(job, native))

    def summary(self) -> Summary:
        """The network in brief, and every template's rows."""
        return Summary(self._native.summary())

    def plot(self) -> Picture:
        """The network and the templates."""
        return self._native.picture()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_toml() == other.to_toml()

    def __hash__(self) -> int:
        return hash(self.to_toml())

    def __repr__(self) -> str:
        return repr(self.training or self.summary())

    def _repr_svg_(self) -> Any:
        return self.plot().svg()


def load(path: Path, **options: Unpack[Resources]) -> Model:
    """Reads a model file."""
    job, _ = prepare(options, Resources)
    with job:
        return Model(_core.Model.load(job, path))
