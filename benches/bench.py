"""What the benchmark's groups share: generated files, the product and its peers as processes, and tables."""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import network
import workloads
from measure import Measured, measure, once

REFERENCE = Path(network.__file__).parent


@dataclass(frozen=True)
class Case:
    """A generated network, a property, and the engine of Storm that is likely to be fastest on them."""

    family: str
    size: int
    property: str
    likely_engine: str = "sparse"
    choices: bool = False

    def __str__(self) -> str:
        return f"{self.family} {self.size}{' with choices' if self.choices else ''}, `{self.property}`"


@dataclass
class Bench:
    """The settings of one run of the benchmark, and what it has found."""

    binary: Path
    folder: Path
    seed: int
    timeout: float
    small: bool
    only: str
    disagreements: list[str] = field(default_factory=list)
    storm_runs: dict[Case, tuple[str, Measured] | None] = field(default_factory=dict)

    def model(self, family: str, size: int, choices: bool = False) -> Path:
        """The file of a generated network."""
        path = self.folder / f"{family}-{size}-{choices}.toml"
        if not path.exists():
            options = {"choices": True} if choices else {}
            network.save(workloads.FAMILIES[family](size, self.seed, **options), path)
        return path

    def command(self, *arguments: object) -> list[object]:
        """A command line of the product."""
        return [self.binary, *arguments, "--json", "--seed", self.seed]

    def check(self, model: Path, *arguments: object) -> tuple[dict[str, Any], Measured]:
        """The product's one result, and what it took."""
        run = measure(self.command("check", model, *arguments))
        [result] = json.loads(run.output)["results"]
        return result, run

    def exact(self, case: Case) -> tuple[dict[str, Any], Measured]:
        """The same, for a case on the exact engine."""
        return self.check(self.model(case.family, case.size, case.choices), case.property, "--engine", "exact")

    def storm(self, case: Case) -> tuple[str, Measured] | None:
        """Storm's fastest engine and its run. Each engine gets as long as the best before it took."""
        if case not in self.storm_runs:
            best: tuple[str, Measured] | None = None
            script = [sys.executable, REFERENCE / "storm.py", self.model(case.family, case.size, case.choices)]
            for engine in sorted(["sparse", "hybrid"], key=lambda engine: engine != case.likely_engine):
                try:
                    run = once([*script, case.property, engine], best[1].seconds if best else self.timeout)
                except subprocess.CalledProcessError as failure:
                    print(f"Storm's {engine} engine fails on {case}: {failure.stderr[-200:]}", file=sys.stderr)
                    continue
                if run and (not best or run.seconds < best[1].seconds):
                    best = engine, run
            self.storm_runs[case] = best
        return self.storm_runs[case]

    def agreement(self, workload: object, ours: float, theirs: float, tolerance: float) -> str:
        """A table's word on whether two values agree. A disagreement also fails the benchmark."""
        if abs(ours - theirs) <= tolerance:
            return "yes"
        self.disagreements.append(f"{workload}: {ours} here, {theirs} from the peer")
        return f"**no**: {theirs}"


def flags(options: dict[str, object]) -> list[str]:
    """Python's keyword arguments as the command's options."""
    pairs = (("--" + name.strip("_").replace("_", "-"), value) for name, value in options.items())
    return [str(word) for pair in pairs for word in pair if word is not True]


def cost(run: Measured) -> str:
    """Time and peak memory."""
    return f"{run.seconds:.3g} s, {run.megabytes:.0f} MB"


def ratios(ours: Measured, theirs: Measured) -> list[str]:
    """How many times faster and smaller the product is."""
    return [f"{theirs.seconds / ours.seconds:.1f}", f"{theirs.megabytes / ours.megabytes:.1f}"]


def table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|", flush=True)
    for row in rows:
        print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |", flush=True)
