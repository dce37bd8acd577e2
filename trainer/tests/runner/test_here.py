import json
import os
import subprocess
import sys
from pathlib import Path


def run_here(folder, spec, typed=""):
    (folder / "spec.json").write_text(json.dumps(spec))
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), "CATHERD_JOB_ID": "j"}
    argv = [sys.executable, "-m", "catherd.runner", "--here", "spec.json"]
    return subprocess.run(argv, cwd=folder, env=env, input=typed, capture_output=True, text=True)


def test_the_driver_gets_the_terminal_and_the_files_but_local_edits_are_kept(job):
    files = [job.put("uploads/u/a.txt", "job's a\n"), job.put("uploads/u/b.txt", "job's b\n")]
    (job.folder / "b.txt").write_text("edited b\n")
    command = {"argv": ["sh", "-c", "cat a.txt b.txt -; echo $CATHERD_JOB_ID; exit 4"], "files": files}

    result = run_here(job.folder, {"command": command}, typed="typed\n")

    assert (result.returncode, result.stdout) == (4, "job's a\nedited b\ntyped\nj\n")
    assert "Using the b.txt that is here" in result.stderr
    assert job.keys() == {"uploads/u/a.txt", "uploads/u/b.txt"}


def test_the_preflight_comes_first(tmp_path):
    result = run_here(
        tmp_path, {"command": {"argv": ["echo", "started"]}, "requires": {"libraries": ["disni"]}}
    )

    assert (result.returncode, result.stdout) == (1, "")
    assert "libdisni" in result.stderr


def test_a_bad_spec_is_a_usage_error(tmp_path):
    result = run_here(tmp_path, {"command": {"argv": "echo"}})

    assert result.returncode == 2
    assert "Expected `array`, got `str` - at `$.command.argv`" in result.stderr
