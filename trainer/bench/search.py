"""Measures `train.search` beside two Optuna scripts, and exits 1 if it misses a target."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import BENCH, THREADS, check_targets, measure, median

LANDSAT = [BENCH.parents[2] / f"shared/data/landsat_train_{part}.parquet" for part in "ab"]
SPACE = {
    "depth": {"min": 3, "max": 8},
    "learning_rate": {"min": 0.01, "max": 0.4, "log": True},
    "l2_leaf_reg": {"min": 0.5, "max": 20, "log": True},
}


def data_files(folder: Path) -> list[str]:
    if all(path.exists() for path in LANDSAT):
        print("Landsat", end="")
        return list(map(str, LANDSAT))
    print("Synthetic data", end="")
    subprocess.run(
        [sys.executable, BENCH / "make_data.py", "4435", "36", folder / "data.parquet", "0.4"], check=True
    )
    return [str(folder / "data.parquet")]


def main(seeds: int, folder: Path) -> int:
    data = data_files(folder)
    print(f", 40 trials of 3 folds and 300 iterations, {THREADS} cores, median of {seeds} seeds", flush=True)
    costs: dict[str, list] = {"catherd": [], "pruned": [], "plain": []}
    losses: dict[str, list[float]] = {name: [] for name in costs}
    for seed in range(seeds):
        params = {"iterations": 300, "loss_function": "MultiClass", "random_seed": seed}
        train = {"data": data, "params": params, "search": {"trials": 40, "space": SPACE}}
        (folder / "spec.json").write_text(json.dumps({"train": train, "resources": {"vcpus": THREADS}}))
        measure([str(BENCH / "save_folds.py"), "spec.json"], folder)
        costs["catherd"].append(measure(["-m", "catherd.training", "spec.json"], folder))
        search = json.loads((folder / "out/metrics.json").read_text())["search"]
        losses["catherd"].append(search["trials"][search["best"] - 1]["score"])
        for manner in ("pruned", "plain"):
            script = [
                str(BENCH / "optuna_script.py"),
                manner,
                "spec.json",
                "folds.npy",
                str(seed),
                "loss.json",
            ]
            costs[manner].append(measure(script, folder))
            losses[manner].append(json.loads((folder / "loss.json").read_text()))
        print(
            f"Seed {seed}:",
            *(f"{name} {costs[name][-1].seconds:.0f} s, loss {losses[name][-1]:.4f};" for name in costs),
            flush=True,
        )
    seconds = {name: median(name, costs[name]).seconds for name in costs}
    loss = {name: statistics.median(values) for name, values in losses.items()}
    targets = [
        ("time, against the plain script", seconds["catherd"] / seconds["plain"], 0.25),
        ("time, against the pruned script", seconds["catherd"] / seconds["pruned"], 0.7),
        ("loss, against the plain script", loss["catherd"] / loss["plain"], 1.015),
    ]
    return 0 if check_targets(targets) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="three seeds instead of one")
    with tempfile.TemporaryDirectory(prefix="catherd-bench-") as temporary:
        sys.exit(main(3 if parser.parse_args().full else 1, Path(temporary)))
