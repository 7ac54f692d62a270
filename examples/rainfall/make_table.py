"""Turns FUNCEME's gauge files into a table with a row for each day of each wet season.

Usage: make_table.py FOLDER OUT.csv
"""

import csv
import sys
from datetime import date, timedelta
from pathlib import Path

# The study's ten gauges, by the number of their file in the archive.
GAUGES = [3, 13, 20, 25, 27, 28, 29, 42, 53, 56]
YEARS = [year for year in range(1975, 2003) if year not in (1976, 1978, 1984, 1986)]
SEASON_DAYS = 90
MISSING, NO_SUCH_DAY = 999, 888


def read_gauge(path: Path) -> tuple[str, dict[date, float]]:
    """The gauge's municipality, and its rainfall in mm on each day with a reading. A row of the file is a month."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        months = list(csv.DictReader(file, delimiter=";"))
    rain = {}
    for month in months:
        for day in range(1, 32):
            amount = float(month[f"Dia{day}"])
            if amount not in (MISSING, NO_SUCH_DAY):
                rain[date(int(month["Anos"]), int(month["Meses"]), day)] = amount
    return months[0]["Municipios"], rain


def write_table(folder: Path, out: Path) -> None:
    gauges = dict(read_gauge(folder / f"{number}.txt") for number in GAUGES)
    with out.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["run", "time", *gauges])
        for year in YEARS:
            for day in (date(year, 2, 1) + timedelta(days) for days in range(SEASON_DAYS)):
                table.writerow([year, day, *(f"{rain[day]:g}" if day in rain else "" for rain in gauges.values())])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    write_table(Path(sys.argv[1]), Path(sys.argv[2]))
