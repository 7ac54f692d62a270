"""The Python package gives what the command gives, from and to Python's own objects."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import ioanet as package

ROOT = Path(__file__).parents[2]
RAINFALL, SOCIAL = (ROOT / "examples" / name / "model.toml" for name in ("rainfall", "social"))
BINS = "dry <= 0.1 < rain"
ENDLESS = {"engine": "simulate", "error": 1e-5}


@pytest.fixture(scope="module")
def days():
    """Rainfall in millimetres, with a date index and a few gaps."""
    outputs = package.simulate(RAINFALL, steps=600).drop(columns=["run", "time"])
    millimetres = (outputs == "rain") * 3.5 + 0.1
    millimetres.iloc[5, 2] = np.nan
    return millimetres.set_index(pd.date_range("2020-01-01", periods=600)).drop(pd.Timestamp("2020-03-01"))


def test_results_are_the_commands(ioanet, tmp_path, days):
    days.rename_axis("time").to_csv(table := tmp_path / "days.csv")
    text = "P=? [ F<=L count(rain)>=6 ]"
    found = package.check(RAINFALL, text, const={"L": range(3)}, uncertainty=True, against=days, bins=BINS, seed=4)
    options = ["--const", "L=0:2", "--uncertainty", "--against", table, "--bins", BINS, "--seed", 4]
    pairs = [
        (found, ioanet("check", RAINFALL, text, *options)),
        (package.score(RAINFALL, days, bins=BINS), ioanet("score", RAINFALL, table, "--bins", BINS)),
        (package.influence(RAINFALL, "rain", 2), ioanet("influence", RAINFALL, "--output", "rain", "--steps", 2)),
        (package.show(RAINFALL), ioanet("show", RAINFALL)),
        (
            package.forecast(RAINFALL, "1:2", from_=days, at=days.index[9], start={"Camocim": "rain"}, bins=BINS),
            ioanet(
                "forecast",
                RAINFALL,
                "--steps=1:2",
                "--from",
                table,
                "--at=2020-01-10",
                "--start=Camocim=rain",
                "--bins",
                BINS,
            ),
        ),
    ]
    for result, printed in pairs:
        assert json.loads(json.dumps(result.to_dict())) == printed
    assert found.to_frame()["L"].tolist() == [0, 1, 2]
    assert found[2].data_interval[0] < found[2].value < found[2].data_interval[1]
    assert found[2].against.windows > 500


def test_every_kind_of_table_teaches_the_same(tmp_path, days):
    edges = package.load(RAINFALL).edges
    wide = days.rename_axis("time").reset_index()
    wide.to_csv(tmp_path / "days.csv", index=False)
    expected = package.learn(tmp_path / "days.csv", edges=edges, bins=BINS)
    columns = {name: pl.Series(values.to_numpy()) for name, values in wide.items()}
    tables = [
        days,
        wide,
        days.astype("float32"),
        days.astype("Float64"),
        days.astype("category"),
        days.astype(pd.SparseDtype(float)),
        wide.assign(time=wide.time - wide.time[0]),
        days.astype({days.columns[3]: pd.CategoricalDtype([9, 3.6, 0.1])}),
        days.to_period("D"),
        days.tz_localize("America/Fortaleza"),
        wide.melt("time", var_name="node", value_name="output"),
        pl.DataFrame(columns),
        pl.DataFrame(columns).with_columns(pl.col("time").cast(pl.Date), pl.col(pl.Float64).cast(pl.Float32)),
    ]
    for position, table in enumerate(tables):
        assert package.learn(table, edges=edges, bins=BINS) == expected, position
    for kind in [pd.DataFrame(edges, columns=["source", "target"]), np.array(edges)]:
        assert package.learn(days, edges=kind, bins=BINS) == expected


def test_arrays_and_graphs():
    runs = np.random.default_rng(0).integers(0, 2, (30, 40, 4))
    runs[:, 1:, 1] = runs[:, :-1, 0]
    model = package.learn(runs, edges=nx.path_graph(4, create_using=nx.DiGraph), share="none")
    assert package.check(model, 'P=? [ X 1="1" || 0="1" ]').value > 0.99
    moved = package.load(RAINFALL).rewire(edges=nx.cycle_graph(5, create_using=nx.DiGraph))
    assert nx.is_isomorphic(moved.to_networkx(), nx.cycle_graph(5, create_using=nx.DiGraph))
    graph = nx.star_graph(2)
    nx.set_node_attributes(graph, {0: "reader", 1: "sharer", 2: "sharer"}, "template")
    star = package.load(SOCIAL).rewire(edges=graph)
    assert (star.nodes, len(star.edges)) == ({"0": "reader", "1": "sharer", "2": "sharer"}, 4)


def test_a_simulated_frame_is_the_simulated_file(tmp_path):
    package.simulate_to(SOCIAL, tmp_path / "runs.csv", runs=70, mean_steps=5, seed=2)
    frame = package.simulate(SOCIAL, runs=70, mean_steps=5, seed=2)
    assert frame.to_csv(index=False, lineterminator="\n") == (tmp_path / "runs.csv").read_text()


def test_models_and_results_survive_pickling(tmp_path):
    model = package.learn(package.simulate(SOCIAL, runs=50, steps=20), network=SOCIAL, folds=2)
    checked = package.check(model, "P=? [ F<=L u1=share ]", const={"L": "0:9"})
    model_copy, checked_copy = pickle.loads(pickle.dumps((model, checked)))
    assert (model_copy, model_copy.training.held_out) == (model, model.training.held_out)
    assert (list(checked_copy), repr(checked_copy)) == (list(checked), repr(checked))
    assert (
        checked_copy.plot(tmp_path / "curve.svg").svg() == checked.plot().svg() == (tmp_path / "curve.svg").read_text()
    )


def test_files_are_written(tmp_path):
    package.show(SOCIAL, tmp_path / "report.html", "P=? [ F<=20 u1=share ]")
    assert "0.3628" in (tmp_path / "report.html").read_text()
    package.export(SOCIAL, tmp_path / "social.prism", "P=? [ F<=20 u1=share ]")
    assert "dtmc" in (tmp_path / "social.prism").read_text()
    model, curves = package.demo(runs=300)
    assert (len(model.nodes), {answer.name for answer in curves}) == (7, {"true", "learned"})


def test_errors_have_the_commands_words(ioanet):
    with pytest.raises(package.InputError) as caught:
        package.check(SOCIAL, "P=? [ F u1=shar ]")
    assert f"error: {caught.value}\n" == ioanet("check", SOCIAL, "P=? [ F u1=shar ]", status=2)
    with pytest.raises(package.LimitError, match="memory"):
        package.simulate(SOCIAL, runs=10**6, memory="1MB")
    with pytest.raises(OSError, match="cannot read"):
        package.load("absent.toml")
    with pytest.raises(TypeError, match="egde"):
        package.forecast(SOCIAL, egdes=[])


def test_notes_are_logged(caplog):
    package.check(SOCIAL, "P=? [ X u1=share ]", const={"unused": 1})
    assert "unused" in caplog.text


def test_other_threads_run_and_ctrl_c_stops_a_call():
    reports = []

    def interrupt():
        while not reports:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        package.check(SOCIAL, "P=? [ F<=99 u1=share ]", progress=lambda *report: reports.append(report), **ENDLESS)
    assert reports[0][0] == "simulating"


def test_the_package_holds_the_command():
    command = [sys.executable, "-m", "ioanet", "check", SOCIAL, "P>0.9 [ F<=20 u1=share ]"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "0.3628225492" in done.stdout) == (1, True)


def test_the_documented_examples_run(tmp_path, monkeypatch, days):
    monkeypatch.chdir(tmp_path)
    days.rename_axis("time").sub(0.1).to_csv("rain.csv")
    pd.DataFrame(package.load(RAINFALL).edges, columns=["source", "target"]).to_csv("edges.csv", index=False)
    for page in [*ROOT.glob("*.md"), ROOT / "docs" / "python.md"]:
        if example := re.search(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
            exec(example[1], {})  # noqa: S102
    assert "<svg" in next(tmp_path.glob("*.svg")).read_text()


def test_the_frame_of_a_study_holds_its_entries():
    influence = package.influence(RAINFALL, "rain", engine="simulate")
    for key, result in [("forecast", package.forecast(RAINFALL)), ("influence", influence)]:
        for copy in (result, pickle.loads(pickle.dumps(result))):
            pd.testing.assert_frame_equal(copy.to_frame(), pd.DataFrame(result.to_dict()[key]))


def test_the_notebook_runs(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
    client = nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}})
    outputs = [output for cell in client.execute().cells for output in cell.get("outputs", [])]
    assert sum("<svg" in str(output.get("data")) for output in outputs) >= 4
