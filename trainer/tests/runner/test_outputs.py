import json

import pytest

WRITE = """
import os, pathlib, sys
for name in ["result.csv", "plots/a.png", "plots/deep/b.png", "model.cbm", "scratch.tmp"]:
    pathlib.Path(name).parent.mkdir(exist_ok=True)
    pathlib.Path(name).write_text(name)
"""
LISTED = {"outputs": ["model.cbm", "*.csv", "plots/**"]}


def outputs(job):
    return {key.removeprefix("outputs/j/1/") for key in job.keys() if key.startswith("outputs/")}  # noqa: SIM118


@pytest.mark.parametrize(("code", "artifact"), [(0, {"model.cbm"}), (3, set())])
def test_they_are_uploaded_however_it_ends_but_the_artifact_only_after_exit_code_0(job, code, artifact):
    runner = job.define(f"{WRITE}sys.exit({code})", LISTED).run()

    assert (runner.returncode, job.report["warnings"]) == (code, [])
    assert outputs(job) == {"result.csv", "plots/a.png", "plots/deep/b.png"} | artifact
    assert job.text("outputs/j/1/plots/deep/b.png") == "plots/deep/b.png"


def test_they_are_uploaded_when_the_job_is_stopped(job):
    job.define(f"{WRITE}print('ready'); import time; time.sleep(600)", LISTED).start().stop_when("ready")

    assert "result.csv" in outputs(job)
    assert "model.cbm" not in outputs(job)


def test_no_link_leads_out_of_the_working_directory(job, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/key").write_text("secret")
    links = f"os.symlink({str(tmp_path / 'private')!r}, 'plots/out'); os.symlink('out/key', 'plots/key')\n"
    others = "os.symlink('a.png', 'plots/same.png'); os.mkfifo('plots/pipe')"

    job.define(WRITE + links + others, {"outputs": ["plots", "plots/out/key"]}).run()

    warnings = {one["code"]: one["message"] for one in job.report["warnings"]}
    assert outputs(job) == {"plots/a.png", "plots/same.png", "plots/deep/b.png"}
    assert "'plots/key' (a link out of the working directory)" in warnings["OUTPUT_SKIPPED"]
    assert "'plots/out/key'" in warnings["OUTPUT_MISSING"]


def test_more_than_the_limit_does_not_cost_the_artifact(job):
    job.define(f"{WRITE}open('huge.csv', 'w').truncate(6 << 30)", LISTED)

    assert job.run().returncode == 0
    assert "5 GiB. Not uploaded: 'huge.csv'" in json.dumps(job.report["warnings"])
    assert outputs(job) == {"model.cbm", "result.csv", "plots/a.png", "plots/deep/b.png"}


def test_more_than_the_limit_fails_a_job_whose_outputs_are_all_it_has(job):
    job.define(f"{WRITE}open('huge.csv', 'w').truncate(6 << 30)", LISTED | {"artifact": None})

    assert job.run().returncode == 1
    assert "5 GiB. Not uploaded: 'huge.csv'" in job.report["problem"]["message"]


def test_another_jobs_output_arrives_as_it_was_pinned(job):
    job.s3.put_bucket_versioning(Bucket=job.bucket, VersioningConfiguration={"Status": "Enabled"})
    version = job.s3.put_object(Bucket=job.bucket, Key="outputs/other/2/a/b.txt", Body="verified")[
        "VersionId"
    ]
    uri = job.put("outputs/other/2/a/b.txt", "overwritten")

    runner = job.define("print(open('a/b.txt').read())", {"files": [f"{uri}?versionId={version}"]}).run()

    assert "verified" in runner.log
