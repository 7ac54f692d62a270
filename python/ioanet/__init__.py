"""Learns networks of probabilistic I/O automata from observations, and answers temporal-logic questions about them.

model = ioanet.learn(rainfall, edges=neighbours, bins="dry <= 0 < rain")
ioanet.check(model, "P=? [ F<=L count(rain)>=8 ]", const={"L": range(31)}).plot("wet.svg")

Notes go to the logger "ioanet".
"""

from ioanet import _core
from ioanet._core import Picture
from ioanet.calls import check, demo, export, forecast, influence, learn, score, show, simulate, simulate_to
from ioanet.errors import Error, FileError, InputError, LimitError
from ioanet.model import Model, load
from ioanet.results import Against, Answer, Checked, Forecast, Influence, Result, Score, Summary, Training

__version__ = _core.VERSION
__all__ = [
    "Against",
    "Answer",
    "Checked",
    "Error",
    "FileError",
    "Forecast",
    "Influence",
    "InputError",
    "LimitError",
    "Model",
    "Picture",
    "Result",
    "Score",
    "Summary",
    "Training",
    "check",
    "demo",
    "export",
    "forecast",
    "influence",
    "learn",
    "load",
    "score",
    "show",
    "simulate",
    "simulate_to",
]
