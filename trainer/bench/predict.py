"""Measures a `predict` job beside the usual script, and exits 1 if it misses a target."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import BENCH, THREADS, check_targets, measure, median

SCALE, TIMES = 0.0001, 10


def job_on(pixels: int, name: str, folder: Path) -> list[str]:
    subprocess.run(
        [sys.executable, BENCH / "make_raster.py", str(pixels), f"{name}.tif", "model.cbm"],
        cwd=folder,
        check=True,
    )
    spec = {
        "predict": {"model": "model.cbm", "rasters": [f"{name}.tif"], "scale": SCALE},
        "resources": {"vcpus": THREADS},
    }
    (folder / f"{name}.json").write_text(json.dumps(spec))
    return ["-m", "catherd.predicting", f"{name}.json"]


def share_equal(first: Path, second: Path) -> float:
    import rasterio

    with rasterio.open(first) as one, rasterio.open(second) as other:
        return float((one.read() == other.read()).mean())


def main(pixels: int, repeats: int, folder: Path) -> int:
    print(f"{pixels:,} synthetic pixels of 12 bands, 100 trees, {THREADS} threads, median of {repeats} runs")
    programs = {
        f"catherd, {TIMES} times the pixels": job_on(TIMES * pixels, "large", folder),
        "catherd": job_on(pixels, "small", folder),
        "usual script": [str(BENCH / "usual_prediction.py"), "model.cbm", "small.tif", str(SCALE), "."],
    }
    # In turns, so that a change in the machine's load falls on all alike.
    rounds = [
        {name: measure(program, folder, name) for name, program in programs.items()} for _ in range(repeats)
    ]
    scaled, ours, usual = (median(name, [one[name] for one in rounds]) for name in programs)
    met = check_targets(
        [
            ("time, against the script", ours.seconds / usual.seconds, 0.6),
            ("peak memory, against the script", ours.peak_mib / usual.peak_mib, 0.1),
            (f"time at {TIMES} times the pixels", scaled.seconds / ours.seconds, TIMES),
            (f"peak memory at {TIMES} times the pixels", scaled.peak_mib / ours.peak_mib, 1.5),
        ]
    )
    equal = share_equal(folder / "prediction.tif", folder / "catherd/prediction.tif")
    print(f"The two maps agree in {equal:.4%} of their pixels.")
    return 0 if met and equal == 1 else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels", type=int, default=16_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="catherd-bench-") as temporary:
        sys.exit(main(options.pixels, options.repeats, Path(temporary)))
