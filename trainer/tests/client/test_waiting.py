import copy
import sys
import threading

import pytest

import catherd
from catherd.client import waiting

MARKUP = "<img src=x onerror=alert(1)>\x1b[2J\ud800"


def test_a_wait_outlasts_a_lost_network(stub, job, capsys):
    stub.replies["/v1/jobs/j1"] = [stub.job(status="succeeded", metrics={"accuracy": 0.9})]
    stub.faults["GET"] = ["lost", 503] * 10

    assert job.wait().metrics == {"accuracy": 0.9}

    assert capsys.readouterr().err == "j1: no connection to the plane, trying again\n"


def test_a_terminal_gets_a_bar(stub, job, capsys, monkeypatch):
    running = stub.job(status="running", progress={"stage": "training", "iteration": 5, "iterations": 10})
    stub.replies["/v1/jobs/j1"] = [running, stub.job(status="succeeded")]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    job.wait()

    assert capsys.readouterr().err == "\r\x1b[K[##########----------] j1: training, 5 of 10\r\x1b[K"


def test_neither_an_interrupt_nor_a_timeout_cancels(stub, job, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    stub.replies["/v1/jobs/j1"] = [stub.job(status="running")]
    monkeypatch.setattr(waiting.time, "sleep", interrupt)

    with pytest.raises(KeyboardInterrupt, match="goes on"):
        job.wait()
    with pytest.raises(TimeoutError, match="goes on"):
        job.wait(timeout=0)

    assert stub.count("POST") == 1


def test_a_failure_carries_its_job_and_stays_text(stub, job):
    error = {"code": "BAD_DATA", "message": MARKUP, "remedy": f"Mend {MARKUP}"}
    failed = stub.job(status="failed", name=MARKUP, error=error, metrics={MARKUP: 1}, warnings=[error])
    stub.replies["/v1/jobs/j1"] = [failed]

    with pytest.raises(catherd.JobFailed) as caught:
        job.load()

    assert (caught.value.code, caught.value.remedy, caught.value.job) == ("BAD_DATA", error["remedy"], job)
    assert "Mend &lt;img" in job._repr_html_()
    assert "<img" not in job._repr_html_().encode().decode()
    assert "\x1b" not in str(caught.value)


def test_a_spec_that_names_a_job_can_be_copied(job):
    job._api.keeper = threading.Lock()  # Like a local plane's process, it cannot be copied.

    assert copy.deepcopy({"data": job}) == {"data": job}


def test_a_group_says_why_its_jobs_failed(stub, plane):
    failures = [{"code": "OUT_OF_MEMORY", "cause": MARKUP, "count": 1, "exampleJobId": "g1-1"}]
    counts = {"succeeded": 1, "failed": 1, "canceled": 0}
    done = {"id": "g1", "status": "done", "total": 2, "counts": counts}
    stub.replies["/v1/groups/g1"] = [done, done | {"uncounted": 1}, done | {"failures": failures}]
    group = plane.submit([{"command": {"argv": ["true"]}}] * 2)

    with pytest.raises(catherd.GroupFailed, match="1 OUT_OF_MEMORY"):
        group.wait()

    assert list(group.failures().example_job_id) == ["g1-1"]
    assert "\x1b" not in group.failures().cause[0]
    assert "&lt;img" in group._repr_html_()
    stub.replies["/v1/jobs"] = [{"jobs": []}]
    with pytest.raises(KeyError, match="no job named 'other'"):
        group["other"]


def test_a_jobs_warnings_are_shown_once(stub, job, capsys):
    warning = {"code": "UNSEEN_CLASS", "message": "No row is rye.\x1b[2J"}
    stub.replies["/v1/jobs/j1"] = [stub.job(status="succeeded", warnings=[warning])]

    job.wait(progress=False)
    assert capsys.readouterr().err == ""
    job.wait().wait()
    assert capsys.readouterr().err == "j1: warning UNSEEN_CLASS: No row is rye.\ufffd[2J\n"


IDS = ["j" + 20 * letter for letter in "ab"]
GROUP_ID = "g" + 20 * "a"


@pytest.fixture
def pair(stub, plane):
    jobs = [stub.job(id=one, status="succeeded", metrics={"accuracy": n}) for n, one in enumerate(IDS)]
    stub.replies |= {f"/v1/jobs/{job['id']}": [job] for job in jobs}
    stub.replies["/v1/jobs"] = [{"jobs": [*jobs, stub.job(status="failed")]}]
    stub.replies[f"/v1/groups/{GROUP_ID}"] = [{"id": GROUP_ID, "status": "done"}]
    return [plane.job(one) for one in IDS]


def test_jobs_are_compared_however_they_are_given(plane, pair):
    rows = plane.jobs().head(2)
    expected = plane.compare(*pair)

    assert list(expected.loc["accuracy"]) == [0, 1]
    for given in (pair, tuple(IDS), iter(pair), rows, rows.id, plane.group(GROUP_ID)):
        assert plane.compare(given).equals(expected)
    assert plane.compare(pair[0], IDS[1:]).equals(expected)
    with pytest.raises(catherd.CatherdError, match="Give the jobs"):
        plane.compare([])


def test_a_job_or_a_group_finds_itself(plane, pair):
    group = plane.group(GROUP_ID)

    assert (plane.job(pair[0]), plane.group(group)) == (pair[0], group)
    with pytest.raises(catherd.CatherdError, match=r"is a group. Use plane.group"):
        plane.job(group)
    with pytest.raises(catherd.CatherdError, match="as text"):
        plane.job(7)


def test_a_tuned_job_is_compared_by_the_parameters_of_its_model(stub, plane, pair):
    tuned, plain, _ = stub.replies["/v1/jobs"][0]["jobs"]
    tuned["spec"] = {"train": {"params": {"depth": 4}, "search": {"trials": 5}}}
    plain["spec"] = {"train": {"params": {"depth": 4}}}
    stub.outputs = {"metrics.json": b'{"search": {"params": {"depth": 7}}}'}

    assert list(plane.compare(IDS).loc["params.depth"]) == [7, 4]
    listed = plane.jobs()[["starting_params.depth", "params.depth"]].head(2)
    assert listed.fillna(0).to_numpy().tolist() == [[4, 0], [0, 4]]


def test_one_cause_of_failure_is_listed_and_rerun(stub, plane, pair):
    group = plane.group(GROUP_ID)

    group.jobs(like=pair[0])
    assert stub.requests[-1].query["like"] == IDS[:1]
    group.rerun(like=IDS[1])
    assert stub.spec == {"only": "failed", "like": IDS[1]}
