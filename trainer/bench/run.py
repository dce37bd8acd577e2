"""Measures the trainer beside the usual geopandas script, and exits 1 if it misses a target.

Each figure is of a whole process, from its start to its exit. This process stays small until the
last measurement, because a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
PARAMS = {"iterations": 5, "depth": 5, "random_seed": 0, "loss_function": "MultiClass"}
THREADS = os.cpu_count() or 1
SCALE = 10
MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def measure(arguments: list[str], folder: Path) -> Cost:
    env = os.environ | {"PYTHONPATH": str(BENCH.parent), "CATHERD_OUTPUT_URI": "out"}
    started_at = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started_at
    if status != 0:
        sys.exit(f"python {' '.join(arguments)} ended with {os.waitstatus_to_exitcode(status)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / MAXRSS_PER_MIB)


def prepare(folder: Path, rows: int) -> Path:
    folder.mkdir()
    subprocess.run([sys.executable, BENCH / "make_data.py", str(rows), folder / "data.parquet"], check=True)
    spec = {"train": {"data": ["data.parquet"], "params": PARAMS}, "resources": {"vcpus": THREADS}}
    (folder / "spec.json").write_text(json.dumps(spec))
    return folder


def median(name: str, costs: list[Cost]) -> Cost:
    cost = Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.peak_mib for cost in costs),
    )
    spread = f"{min(c.seconds for c in costs):.1f} to {max(c.seconds for c in costs):.1f}"
    used = f"{cost.cpu_seconds:.1f} s of CPU, {cost.peak_mib:,.0f} MiB"
    print(f"{name:32} {cost.seconds:6.1f} s ({spread}), {used}")
    return cost


def same_predictions(first: Path, second: Path) -> bool:
    import numpy as np
    from catboost import CatBoostClassifier

    models = [CatBoostClassifier().load_model(str(path)) for path in (first, second)]
    rows = np.random.default_rng(0).normal(size=(10_000, len(models[0].feature_names_)))
    return np.array_equal(models[0].predict_proba(rows), models[1].predict_proba(rows))


def main(rows: int, repeats: int, scratch: Path) -> int:
    trainer = ["-m", "catherd.training", "spec.json"]
    script = [str(BENCH / "usual_script.py"), "data.parquet", "usual.cbm", json.dumps(PARAMS)]
    print(f"Synthetic data, {PARAMS['iterations']} iterations, {THREADS} threads, median of {repeats} runs")
    small, large = prepare(scratch / "small", rows), prepare(scratch / "large", SCALE * rows)
    # In turns, so that a change in the machine's load falls on all three alike.
    rounds = [
        (measure(script, small), measure(trainer, small), measure(trainer, large)) for _ in range(repeats)
    ]
    names = [f"usual script, {rows:,} rows", f"trainer, {rows:,} rows", f"trainer, {SCALE * rows:,} rows"]
    usual, ours, scaled = (
        median(name, [costs[index] for costs in rounds]) for index, name in enumerate(names)
    )

    targets = [
        ("time, against the script", ours.seconds / usual.seconds, 0.9),
        ("peak memory, against the script", ours.peak_mib / usual.peak_mib, 0.4),
        (f"time at {SCALE} times the rows", scaled.seconds / ours.seconds, SCALE),
        (f"peak memory at {SCALE} times the rows", scaled.peak_mib / ours.peak_mib, SCALE),
    ]
    for name, ratio, limit in targets:
        print(f"{name:32} {ratio:6.2f} x, target {limit} x: {'met' if ratio <= limit else 'MISSED'}")
    same = same_predictions(small / "usual.cbm", small / "out/model.cbm")
    print(f"The two models predict {'the same' if same else 'DIFFERENTLY'}.")
    return 0 if same and all(ratio <= limit for _, ratio, limit in targets) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="catherd-bench-") as temporary:
        sys.exit(main(options.rows, options.repeats, Path(temporary)))
