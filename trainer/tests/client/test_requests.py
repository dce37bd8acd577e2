import subprocess
import sys
from datetime import datetime
from pathlib import Path

import boto3
import pandas as pd
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import catherd
from catherd.client import network

DATA = "s3://bucket/a.parquet"
KEYS = ("AKIDEXAMPLE", "secret", "token")


def session():
    return boto3.Session(*KEYS, region_name="eu-west-1")


def test_importing_loads_nothing_and_connecting_nothing_heavy():
    program = """
import sys, catherd
assert [name for name in sys.modules if name.startswith(("catherd.", "urllib3"))] == []
catherd.connect("http://127.0.0.1:9")
assert not {"pandas", "numpy", "botocore", "msgspec", "yaml"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(catherd.__file__).parents[1], check=True)


def test_what_arrives_has_the_signature_that_botocore_gives_it(stub):
    stub.replies["/stage/v1/jobs"] = [stub.job(), {"jobs": []}]
    plane = catherd.connect(f"{stub.url}/stage/", session=session(), region="eu-west-1")

    plane.train(data=DATA, name="maïs")
    plane.jobs(name="a b+c/ü~*&=", tags={"z": "1", "a": "x=y"})

    assert len(stub.requests) == 2
    for sent in stub.requests:
        names = sent.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
        headers = {name: sent.headers[name] for name in names}
        # botocore encodes the query anew, from what the server has decoded.
        params = [(name, value) for name, values in sent.query.items() for value in values]
        request = AWSRequest(sent.method, stub.url + sent.path, headers, sent.body, params)
        request.context["timestamp"] = sent.headers["x-amz-date"]
        signer = SigV4Auth(Credentials(*KEYS), "execute-api", "eu-west-1")
        signature = signer.signature(
            signer.string_to_sign(request, signer.canonical_request(request)), request
        )
        assert sent.headers["authorization"].endswith(f"Signature={signature}")
        assert sent.headers["x-amz-security-token"] == "token"


def test_a_flag_comes_before_a_variable_and_a_url_before_a_stack(stub, monkeypatch):
    output = "<member><Description>catherd ApiUrl</Description><OutputValue>{}/found</OutputValue></member>"
    stack = f"<Stacks><member><Outputs>{output.format(stub.url)}</Outputs></member></Stacks>"
    stub.replies["/"] = [f"<R><DescribeStacksResult>{stack}</DescribeStacksResult></R>".encode()]
    monkeypatch.setenv("AWS_ENDPOINT_URL_CLOUDFORMATION", stub.url)
    monkeypatch.setenv("CATHERD_URL", f"{stub.url}/variable")
    monkeypatch.setenv("CATHERD_STACK", "Other")

    assert catherd.connect().url == f"{stub.url}/variable"
    assert catherd.connect(stack="Mine", session=session()).url == f"{stub.url}/found"
    monkeypatch.delenv("CATHERD_URL")
    assert catherd.connect(session=session()).url == f"{stub.url}/found"
    assert [one.body.split(b"StackName=")[1] for one in stub.requests] == [b"Mine", b"Other"]


@pytest.mark.parametrize("faults", [["lost"], ["cut"], [503, 503], ["lost", 503, "lost"]])
def test_a_submission_that_is_repeated_starts_one_job(stub, plane, faults):
    stub.faults["POST /v1/jobs"] = list(faults)

    assert plane.train(data=DATA).id == "j1"

    assert (len(stub.requests), len(stub.specs)) == (len(faults) + 1, 1)


@pytest.mark.parametrize(
    ("faults", "code"), [(["lost"] * 6, "UNREACHABLE"), (["lost", (403, {})], "FORBIDDEN")]
)
def test_a_submission_that_is_given_up_can_be_repeated_with_its_key(stub, plane, faults, code):
    stub.faults["POST /v1/jobs"] = faults

    with pytest.raises(catherd.CatherdError, match=code) as caught:
        plane.train(data=DATA)
    plane.train(data=DATA, idempotency_key=caught.value.idempotency_key)

    assert len(stub.specs) == 1


def interrupt_once(monkeypatch, error=KeyboardInterrupt):
    """The next request arrives, and its answer is never read."""
    send = network.send

    def interrupted(*arguments, **options):
        monkeypatch.setattr(network, "send", send)
        send(*arguments, **options)
        raise error

    monkeypatch.setattr(network, "send", interrupted)


SUBMISSIONS = {
    "job": lambda plane: plane.train(data=DATA),
    "group": lambda plane: plane.submit([{"train": {"data": DATA}}, {"predict": {"model": "job:model"}}]),
    "rerun": lambda plane: catherd.Job(plane._api, {"id": "j1"}).rerun(),
}


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("submit", SUBMISSIONS.values(), ids=SUBMISSIONS)
def test_a_submission_that_is_interrupted_and_repeated_starts_once(stub, plane, monkeypatch, submit, error):
    interrupt_once(monkeypatch, error)
    with pytest.raises(error, match="may have arrived"):
        submit(plane)

    submit(catherd.connect(stub.url))

    assert (len(stub.requests), len(stub.specs)) == (2, 1)


def test_only_the_first_repeat_of_an_unanswered_submission_is_the_same_job(stub, plane):
    stub.faults["POST /v1/jobs"] = ["lost"] * 6
    with pytest.raises(catherd.CatherdError, match="may have arrived"):
        plane.train(data=DATA)

    started = []
    for fields in ({"name": "other"}, {}, {}):
        plane.train(data=DATA, **fields)
        started.append(len(stub.specs))

    assert started == [2, 2, 3]


def test_a_repeat_is_another_job_once_a_name_in_it_may_mean_another(stub, plane, monkeypatch):
    interrupt_once(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        plane.predict(model="job:crops")

    plane.train(data=DATA, name="crops")
    plane.predict(model="job:crops")

    assert len(stub.specs) == 3


def test_a_refusal_names_its_fields_and_is_not_repeated(stub, plane):
    errors = [{"field": "train.trget", "message": "unknown key"}]
    stub.faults["POST"] = [(400, {"code": "BAD_SPEC", "detail": "Not valid.", "errors": errors})]

    with pytest.raises(catherd.CatherdError, match=r"train\.trget: unknown key"):
        plane.train(data=DATA, trget="crop")

    assert len(stub.requests) == 1


def test_a_local_planes_secret_is_not_shown(stub):
    plane = catherd.connect(f"{stub.url}/hush")
    stub.faults["GET"] = ["lost"] * 6
    stub.replies["/hush/v1/names"] = [{}]

    with pytest.raises(catherd.CatherdError) as caught:
        plane.job("x")

    assert "hush" not in f"{plane!r} {caught.value!r} {caught.value}"


def test_a_list_goes_on_past_an_empty_page(stub, plane):
    scored = stub.job(id="j2", metrics={"accuracy": 0.9}, spec={"train": {"params": {"depth": 4}}})
    pages = [{"jobs": [stub.job()], "cursor": "a"}, {"jobs": [], "cursor": "b"}, {"jobs": [scored]}]
    stub.replies["/v1/jobs"] = pages

    jobs = plane.jobs()

    assert list(jobs.id) == ["j1", "j2"]
    assert list(jobs.iloc[1][["accuracy", "params.depth"]]) == [0.9, 4]


@pytest.mark.parametrize("route", ["jobs", "groups"])
def test_a_search_is_sent_with_each_page(stub, plane, route):
    stub.replies[f"/v1/{route}"] = [{route: [], "cursor": "a"}, {route: []}]

    getattr(plane, route)(search="Crop map")

    assert [one.query["search"] for one in stub.requests] == [["Crop map"]] * 2


def test_a_timestamp_without_a_zone_is_local_time(stub, plane):
    stub.replies["/v1/jobs"] = [{"jobs": []}]

    plane.jobs(since=pd.Timestamp("2025-01-01 12:00"))

    assert datetime.fromisoformat(stub.requests[0].query["since"][0]) == datetime(2025, 1, 1, 12).astimezone()


def test_a_missing_extra_is_named(stub, plane, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)

    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        plane.jobs()


def test_a_missing_cli_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CATHERD_CLI", raising=False)

    with pytest.raises(catherd.CatherdError, match="npm install"):
        catherd.local()
