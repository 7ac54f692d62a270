"""Tables as pandas, Arrow and Excel write them score as the plain text does."""

import datetime
import decimal
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import network

RAINFALL = Path(__file__).parents[2] / "examples" / "rainfall"
MODEL = RAINFALL / "model.toml"


@pytest.fixture(scope="module")
def frame():
    """Two runs of days, with a skipped day and missing cells."""
    rng, gauges = np.random.default_rng(0), list(network.load(MODEL)["nodes"])
    days = pd.date_range("2020-02-01", periods=40).delete(7)
    rain = rng.choice([0, 0, 0.1, 2.5, 31, np.nan], (len(days), len(gauges)))
    return pd.DataFrame({"run": np.arange(len(days)) // 20, "time": days} | dict(zip(gauges, rain.T, strict=True)))


@pytest.fixture(scope="module")
def score(ioanet):
    return lambda path, *options: ioanet("score", MODEL, path, "--bins", "dry <= 0.1 < rain", *options)


@pytest.fixture(scope="module")
def expected(frame, score, tmp_path_factory):
    frame.to_csv(path := tmp_path_factory.mktemp("clean") / "clean.csv", index=False)
    return score(path)["log_likelihood_per_step"]


def long(frame):
    return frame.melt(["run", "time"], var_name="node", value_name="output").sample(frac=1, random_state=0)


def as_decimals(frame):
    amounts = frame.iloc[:, 2:].map(lambda x: None if np.isnan(x) else decimal.Decimal(str(x)))
    return frame.iloc[:, :2].join(amounts)


WRITERS = {
    "index.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "wide.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", na_rep="NaN"),
    "packed.csv.gz": lambda frame, path: long(frame).to_csv(path),
    "book.xlsx": lambda frame, path: frame.to_excel(path),
    "offset.xlsx": lambda frame, path: long(frame).to_excel(path, index=False, startrow=2, startcol=1),
    "snappy.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=7),
    "long.parquet": lambda frame, path: long(frame).astype({"node": "category"}).to_parquet(path, compression="zstd"),
    "narrow.parquet": lambda frame, path: long(frame).astype({"output": "float32"}).to_parquet(path, compression="lz4"),
    "dates.parquet": lambda frame, path: frame.assign(time=frame.time.dt.date).to_parquet(path, compression="gzip"),
    "index.parquet": lambda frame, path: frame.set_index("time").rename_axis(None).to_parquet(path),
    "nanos.parquet": lambda frame, path: frame.astype({"time": "datetime64[ns]"}).to_parquet(path),
    "decimal.parquet": lambda frame, path: as_decimals(frame).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(frame, score, expected, tmp_path, name):
    WRITERS[name](frame, tmp_path / name)
    assert score(tmp_path / name)["log_likelihood_per_step"] == expected


@pytest.mark.parametrize("name", ["book.xlsx", "snappy.parquet", "packed.csv.gz"])
def test_standard_input_and_truncated_files(ioanet, frame, expected, tmp_path, name):
    WRITERS[name](frame, path := tmp_path / name)
    command = [os.environ["IOANET"], "score", MODEL, "-", "--bins", "dry <= 0.1 < rain", "--json"]
    done = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout)["log_likelihood_per_step"] == expected
    path.write_bytes(path.read_bytes()[:-40])
    assert name in ioanet("score", MODEL, path, status=2)


def test_a_zone_does_not_move_the_times_that_parquet_holds_in_utc(frame, score, expected, tmp_path):
    start = pd.Timestamp("2021-10-30 20:00", tz="Europe/Berlin")
    frame.assign(time=start + (frame.time - frame.time[0]) / 24).to_parquet(path := tmp_path / "hours.parquet")
    assert score(path, "--time-zone", "Europe/Berlin")["log_likelihood_per_step"] == expected


def test_the_sheet_is_found_or_asked_for(ioanet, frame, score, expected, tmp_path):
    frame.to_excel(path := tmp_path / "book.xlsx", sheet_name="rain", index=False)
    book = openpyxl.load_workbook(path)
    book.create_sheet("notes", 0).append(["Exported", datetime.date(2020, 1, 1)])
    book.save(path)
    assert score(path)["log_likelihood_per_step"] == expected
    book.copy_worksheet(book["rain"])
    book.save(path)
    assert "--sheet" in ioanet("score", MODEL, path, status=2)
    assert score(path, "--sheet", "rain")["log_likelihood_per_step"] == expected


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(ioanet, frame, tmp_path):
    header = gzip.compress(",".join(frame.columns).encode())
    (path := tmp_path / "blank.csv.gz").write_bytes(header + gzip.compress(b"\n" * 10**7) * 1000)
    assert "unpacks past the limit" in ioanet("score", MODEL, path, status=3)


def test_the_rainfall_script_rebuilds_the_table(data, tmp_path):
    subprocess.run(
        [sys.executable, RAINFALL / "make_table.py", data / "ceara" / "raw", tmp_path / "rain.csv"], check=True
    )
    assert (tmp_path / "rain.csv").read_bytes() == (data / "ceara" / "observations.csv").read_bytes()
