"""Runs ttlsim, and turns its summaries into means with 95% intervals over seeds."""

import csv
import io
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SEEDS = 5
STUDENT_T = 2.776  # for 95% with four degrees of freedom


@dataclass(frozen=True)
class Estimate:
    measure: str
    mean: float
    margin: float

    def __str__(self) -> str:
        relative = f" ±{self.margin / self.mean:.0%}" if self.margin >= 0.005 * self.mean > 0 else ""
        return self.plain() + relative

    def plain(self) -> str:
        if "bytes" in self.measure or "memory" in self.measure:
            return scaled(self.mean, [(2**30, " GiB"), (2**20, " MiB"), (2**10, " KiB"), (1, " B")])
        if self.measure.endswith(("_us", "_ms")):
            micros = self.mean * (1000 if self.measure.endswith("_ms") else 1)
            return scaled(micros, [(1e6, " s"), (1e3, " ms"), (1, " µs")])
        if self.measure.endswith(("_share", "_rate")):
            return f"{self.mean:.2%}"
        if "_perc" in self.measure:
            return f"{self.mean:.1f}%"
        return f"{self.mean:.1f}" if 0 < self.mean < 1 else f"{self.mean:,.0f}"


def scaled(value: float, units: Sequence[tuple[float, str]]) -> str:
    size, unit = next((found for found in units if value >= found[0]), units[-1])
    return f"{value / size:.{0 if value >= 100 * size or value == 0 else 1}f}{unit}"


class Table:
    """Some measures for each combination of some columns, the first of which is always the workload."""

    def __init__(self, ttlsim: Path, folder: Path, name: str, columns: Sequence[str], measures: Sequence[str]) -> None:
        self.ttlsim, self.folder, self.name = ttlsim, folder, name
        self.columns, self.measures = columns, measures
        self.rows: dict[tuple[str, ...], dict[str, Estimate]] = {}

    def add(self, workload: str, options: str, plots: dict[str, str] | None = None) -> None:
        """Makes the runs. `plots` names those of ttlsim's own plots to keep, and their names in the study."""
        with tempfile.TemporaryDirectory() as out:
            verb = "sweep" if "--vary" in options else "run"
            fixed = ["--seeds", str(SEEDS), "--scale", "1", "--format", "csv", "--out", out]
            subprocess.run([self.ttlsim, verb, workload, *options.split(), *fixed], check=True, capture_output=True)
            runs = list(csv.DictReader(io.StringIO(Path(out, "summary.csv").read_text())))
            for made, kept in (plots or {}).items():
                shutil.copyfile(Path(out, f"{made}.svg"), self.folder / f"{kept}.svg")
        groups: dict[tuple[str, ...], list[dict[str, str]]] = {}
        for run in runs:
            groups.setdefault((workload, *(run[column] for column in self.columns)), []).append(run)
        for key, group in groups.items():
            defined = [measure for measure in self.measures if all(run[measure] for run in group)]
            self.rows[key] = {measure: estimate(measure, [float(run[measure]) for run in group]) for measure in defined}
        self.write()

    def write(self) -> None:
        with (self.folder / f"{self.name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(
                ["workload", *self.columns, *(name + end for name in self.measures for end in ["", "_ci95"])]
            )
            for key, row in self.rows.items():
                pairs = [
                    (f"{row[it].mean:.6g}", f"{row[it].margin:.3g}") if it in row else ("", "") for it in self.measures
                ]
                writer.writerow([*key, *(cell for pair in pairs for cell in pair)])

    def __getitem__(self, path: str) -> Estimate:
        """`demo combined stale_bytes_mean`, which is how the page names a figure."""
        *key, measure = path.split()
        return self.rows[tuple(key)][measure]

    def markdown(self, headings: Sequence[str], measures: Sequence[str], skip: int = 0) -> str:
        """A line for each row, with the first `skip` columns left out."""
        return markdown(
            headings, [[*key[skip:], *(row.get(it, "") for it in measures)] for key, row in self.rows.items()]
        )


def estimate(measure: str, values: Sequence[float]) -> Estimate:
    return Estimate(measure, statistics.mean(values), STUDENT_T * statistics.stdev(values) / len(values) ** 0.5)


def markdown(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
