"""Lists as DataFrames."""

from collections.abc import Iterable, Sequence
from typing import Any

from catherd.client.contract import Document
from catherd.client.errors import extra, printable
from catherd.client.showing.wording import kind_of

JOB_COLUMNS = ["id", "name", "kind", "status", "code", "created_at", "ended_at", "cost_usd", "group_id"]
GROUP_COLUMNS = ["id", "name", "status", "created_at", "total"]


def _pandas() -> Any:
    return extra("pandas", "A list as a DataFrame")


def _frame(rows: Iterable[Document], columns: list[str]) -> Any:
    pandas = _pandas()
    rows = [
        {printable(key): printable(one) if isinstance(one, str) else one for key, one in row.items()}
        for row in rows
    ]
    frame = pandas.DataFrame(
        rows, columns=list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    )
    for name in {"created_at", "ended_at"} & set(columns):
        frame[name] = pandas.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame


def _flat(document: Document, prefix: str = "") -> Document:
    flat: Document = {}
    for key, value in document.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _row_of(job: Document) -> Document:
    kind = kind_of(job)
    facts = [job["id"], job.get("name"), kind, job["status"], job.get("error", {}).get("code")]
    facts += [job["createdAt"], job.get("endedAt"), job["usage"]["estimatedCostUsd"], job.get("groupId")]
    row = dict(zip(JOB_COLUMNS, facts, strict=True))
    # A command names its own metrics.
    row |= {
        f"metrics.{name}" if name in row else name: value for name, value in job.get("metrics", {}).items()
    }
    block = job["spec"].get(kind, {})
    # Only a tuned job's files say which parameters its model has.
    heading = "starting_params" if "search" in block else "params"
    return row | _flat({heading: block.get("params", {}), "tags": job.get("tags", {})})


def of_jobs(jobs: Iterable[Document]) -> Any:
    return _frame(map(_row_of, jobs), JOB_COLUMNS)


def of_groups(groups: Iterable[Document]) -> Any:
    rows = (
        dict(zip(GROUP_COLUMNS, map(one.get, ["id", "name", "status", "createdAt", "total"]), strict=True))
        | one["counts"]
        | _flat(one.get("tags", {}), "tags.")
        for one in groups
    )
    return _frame(rows, GROUP_COLUMNS)


def of_failures(failures: Iterable[Document]) -> Any:
    frame = _frame(failures, ["code", "cause", "count", "exampleJobId"])
    return frame.rename(columns={"exampleJobId": "example_job_id"})


def side_by_side(jobs: Sequence[Document]) -> Any:
    blocks = [_flat(job["spec"].get(kind_of(job), {})) for job in jobs]
    keys = dict.fromkeys(key for block in blocks for key in block)
    metrics = dict.fromkeys(name for job in jobs for name in job.get("metrics", {}))
    differing = [key for key in keys if any(block.get(key) != blocks[0].get(key) for block in blocks)]
    rows = [[job.get("metrics", {}).get(name) for job in jobs] for name in metrics]
    rows += [[block.get(key) for block in blocks] for key in differing]
    names = [job.get("name") for job in jobs]
    columns = [
        name if name and names.count(name) == 1 else job["id"] for name, job in zip(names, jobs, strict=True)
    ]
    return _pandas().DataFrame(rows, index=[*metrics, *differing], columns=columns, dtype=object)
