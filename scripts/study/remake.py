#!/usr/bin/env python3
"""Remakes the reference study in results/reference/: its CSV files, its plots, and its page from page.md."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tables import SEEDS, Estimate, Table, markdown

ROOT = Path(__file__).resolve().parents[2]
STALE, P99, CPU, HITS = "stale_bytes_mean", "request_p99_us", "cycle_cpu_share", "time_limit_hits"
REAL = "--strategy combined"
FIELDS = "keys-or-fields"
MODELS = ["redis-5.0", "redis-6.2", "redis-7.2", "redis-7.4", "redis-8.8", "valkey-9.1"]


class Study:
    """Each method answers one question: it makes the runs, and lays out the tables that the page shows."""

    def __init__(self, ttlsim: Path, folder: Path) -> None:
        self.ttlsim, self.folder = ttlsim, folder
        self.tables: dict[str, Table] = {}
        self.layouts: dict[str, str] = {}

    def table(self, name: str, columns: Sequence[str], measures: Sequence[str]) -> Table:
        print(name, flush=True)
        self.tables[name] = Table(self.ttlsim, self.folder, name, columns, measures)
        return self.tables[name]

    def strategies(self) -> None:
        estimates = ["expired_stale_perc_mean", "true_stale_perc_mean"]
        table = self.table("strategies", ["strategy"], [STALE, "used_memory_mean", "stale_reads", CPU, P99, *estimates])
        workloads = sorted((path.stem for path in ROOT.glob("workloads/*.toml")), key=lambda it: ("case" in it, it))
        workloads.remove(FIELDS)
        for workload in workloads:
            plots = {"stale-memory": "demo-stale-memory", "cycle-latency": "demo-cycle-latency"}
            table.add(workload, "", plots if workload == "demo" else None)
        cells = [f"{strategy} {STALE}" for strategy in ["lazy", "active", "combined"]]
        cells += ["active stale_reads", f"combined {CPU}"]
        headings = ["Workload", "Stale: lazy", "active", "combined", "Stale reads: active", "Cycle CPU: combined"]
        rows = [[workload, *(table[f"{workload} {cell}"] for cell in cells)] for workload in workloads]
        self.layouts["strategies"] = markdown(headings, rows)

        def estimated(workload: str) -> list[object]:
            stale, used = (table[f"{workload} combined {measure}"].mean for measure in [STALE, "used_memory_mean"])
            return [workload, *(table[f"{workload} combined {it}"] for it in estimates), f"{stale / used:.1%}"]

        shown = ["steady-churn", "rate-limiter", "login-store", "short-among-long", "twitter-52", "case-dead-bytes"]
        headings = ["Workload", "`expired_stale_perc`", "Stale keys, truly", "Stale share of memory"]
        self.layouts["estimate"] = markdown(headings, [estimated(workload) for workload in shown])

    def time_limit(self) -> None:
        measures = [HITS, "lag_max_ms", P99, "request_max_us"]
        table = self.table("burst-size", ["keys.batch.preload"], measures)
        table.add("mass-expiry", f"{REAL} --vary keys.batch.preload=10000,30000,100000,1000000,3000000")
        headings = ["Keys due at once", "Time-limit hits", "Last key gone after", "Client p99", "Longest wait"]
        self.layouts["burst-size"] = table.markdown(headings, measures, skip=1)

        measures = ["time_limit_hit_rate", CPU, P99]
        table = self.table("churn-rate", ["keys.events.write-rate"], measures)
        shorter = "--set keys.events.ttl=10s --set warm-up=20s --duration 60s"
        table.add("steady-churn", f"{REAL} {shorter} --vary keys.events.write-rate=5000,20000,50000,100000")
        headings = ["New keys a second", "Slow cycles at the limit", "Cycle CPU", "Client p99"]
        self.layouts["churn-rate"] = table.markdown(headings, measures, skip=1)

    def settings(self) -> None:
        measures = [STALE, P99, CPU]
        table = self.table("settings", ["server.hz", "server.active-expire-effort"], measures)
        grid = f"{REAL} --vary server.hz=10,100,500 --vary server.active-expire-effort=1,10"
        table.add("short-among-long", grid, {f"sweep-{STALE}": "settings-stale-memory"})
        table.add("mass-expiry", grid, {f"sweep-{P99}": "settings-client-p99"})
        headings = ["Workload", "`hz`", "Effort", "Stale memory", "Client p99", "Cycle CPU"]
        self.layouts["settings"] = table.markdown(headings, measures)

        measures = [HITS, "request_max_us", P99, "stale_bytes_peak", STALE]
        table = self.table("jitter", ["keys.batch.ttl-jitter"], measures)
        table.add("mass-expiry-jitter", f"{REAL} --vary keys.batch.ttl-jitter=0s,5s,30s,5m")
        headings = ["Jitter", "Time-limit hits", "Longest wait", "Client p99", "Stale memory: peak", "mean"]
        self.layouts["jitter"] = table.markdown(headings, measures, skip=1)

    def upgrades(self) -> None:
        table = self.table("upgrades", ["model"], [STALE, "used_memory_mean"])
        workloads = ["steady-churn", "short-among-long", "many-databases", "rate-limiter"]
        for workload in workloads:
            table.add(workload, f"{REAL} --model {','.join(MODELS)}")
        cells = [(workload, STALE) for workload in workloads] + [("rate-limiter", "used_memory_mean")]
        rows = [[model, *(table[f"{workload} {model} {measure}"] for workload, measure in cells)] for model in MODELS]
        headings = ["Model", f"Stale: {workloads[0]}", *workloads[1:], "All memory: rate-limiter"]
        self.layouts["upgrades"] = markdown(headings, rows)

    def rivals(self) -> None:
        measures = [STALE, "index_bytes_mean", "used_memory_mean", "index_cpu_share", "event_lag_p99_ms"]
        table = self.table("rivals", ["strategy"], measures)
        for workload in ["steady-churn", "short-among-long", "rate-limiter", "order-timeouts"]:
            table.add(workload, "--strategy combined,ordered-index,timer-wheel,ideal")
        headings = ["Workload", "Strategy", "Stale", "Index", "All memory", "Index CPU", "Event lateness p99"]
        self.layouts["rivals"] = table.markdown(headings, measures)

        measures = ["busy_share", P99]
        table = self.table("timers", ["keys.batch.preload", "strategy"], measures)
        sizes = "--vary keys.batch.preload=1000,10000,100000,1000000"
        table.add("mass-expiry", f"--strategy combined,timer-list --set keys.batch.ttl=1h {sizes}")
        headings = ["Keys with a TTL", "Strategy", "Server CPU", "Client p99"]
        self.layouts["timers"] = table.markdown(headings, measures, skip=1)

    def scorecard(self) -> None:
        print("scorecard", flush=True)
        with tempfile.TemporaryDirectory() as out:
            command = [str(self.ttlsim), "scorecard", "--seeds", str(SEEDS), "--format", "json", "--out", out]
            standings = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["standings"]
            shutil.copyfile(Path(out, "scorecard.csv"), self.folder / "scorecard.csv")
            shutil.copyfile(Path(out, "front-request_p99_worst_us.svg"), self.folder / "scorecard.svg")
        rows = [
            [
                it["strategy"],
                *(Estimate(name, mean, 0) for name, mean in it["counts"].items()),
                ", ".join(it["beaten_on"]),
            ]
            for it in standings
        ]
        headings = ["Strategy", "Stale", "Index", "Worst client p99", "CPU", "Lag p99", "Beaten on"]
        self.layouts["scorecard"] = markdown(headings, rows)

    def fields(self) -> None:
        used, stale_fields = "used_memory_mean", "stale_field_bytes_mean"
        ways = {
            "as-keys": ("Keys", STALE, "--set keys.fields.field-write-rate=0"),
            "as-fields": ("Fields of 20,000 hashes", stale_fields, "--set keys.keys.write-rate=0"),
            "as-large-hashes": (
                "Fields of 200 hashes",
                stale_fields,
                "--set keys.keys.write-rate=0 --set keys.fields.population=200",
            ),
        }
        rows: list[list[object]] = []
        for name, (label, stale, options) in ways.items():
            table = self.table(name, ["model", "server.cluster-enabled"], [used, stale, CPU])
            table.add(FIELDS, f"{options} --vary server.cluster-enabled=false,true")
            for model in MODELS[-3:]:
                modes = [f"{FIELDS} {model} {cluster}" for cluster in ["false", "true"]]
                rows.append([model, label, *(table[f"{mode} {it}"] for mode in modes for it in [used, stale])])
        headings = ["Model", "Stored as", "Standalone: all memory", "stale", "Cluster: all memory", "stale"]
        self.layouts["fields"] = markdown(headings, sorted(rows, key=lambda row: str(row[0])))

    def write_page(self) -> None:
        """`{name}` in the page is a table, and `{name: row measure}` one figure of it."""

        def fill(found: re.Match[str]) -> str:
            name, _, path = found[1].partition(":")
            return self.tables[name][path].plain() if path else self.layouts[name]

        page = Path(__file__).with_name("page.md").read_text()
        (self.folder / "README.md").write_text(re.sub(r"\{([^}]+)\}", fill, page))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ttlsim", type=Path, help="the binary (default: build it)")
    parser.add_argument("--out", type=Path, default=ROOT / "results" / "reference")
    arguments = parser.parse_args()
    if not arguments.ttlsim:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    study = Study(arguments.ttlsim or ROOT / "target" / "release" / "ttlsim", arguments.out)
    for question in [study.strategies, study.time_limit, study.settings, study.upgrades, study.fields, study.rivals]:
        question()
    study.scorecard()
    study.write_page()


if __name__ == "__main__":
    main()
