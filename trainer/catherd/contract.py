"""The names and limits that are shared with the control plane. `npm run schema` writes contract.json."""

from pathlib import Path
from typing import Any

import msgspec


class Document(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """A JSON object whose keys are spelt as TypeScript spells them."""


class Keys(Document, frozen=True):
    """Places in the bucket, with `{job}` and the like to fill in."""

    outputs: str
    claim: str
    turn_end: str
    dismissal: str
    node_status: str
    offers: str
    taken: str
    heartbeat: str
    report: str
    notice: str
    snapshots: str
    uploads: str


class OutputFiles(Document, frozen=True):
    model: str
    metrics: str
    preview: str
    points: str
    footprints: str
    thread_dump: str
    process_tree: str


class Variables(Document, frozen=True):
    manifest_uri: str
    job_id: str
    attempt: str
    output_uri: str
    split: str
    problem_file: str
    allow_private_urls: str
    spark: str
    spark_jars: str
    loopback: str


class Heartbeat(Document, frozen=True):
    fastest_seconds: float
    share_of_age: float
    lone_seconds: float
    group_seconds: float


class Sharing(Document, frozen=True):
    max_life_seconds: float
    linger_seconds: float
    poll_seconds: float
    least_choice: int
    begin_line: str
    end_line: str


class Parts(Document, frozen=True):
    max_parts: int
    reused_days: int


class CommandOutputs(Document, frozen=True):
    max_files: int
    max_bytes: int
    max_metrics_bytes: int


class Range(Document, frozen=True):
    whole: bool


class CatBoostParams(Document, frozen=True):
    accepted: list[str]
    refused: dict[str, str]
    synonyms: dict[str, str]
    for_classes: list[str]
    losses: dict[str, list[str]]
    metrics: dict[str, dict[str, str]]
    ranges: dict[str, Range]
    choices: dict[str, list[str]]


class SparkParams(Document, frozen=True):
    accepted: list[str]
    refused_fields: dict[str, str]


class DataFiles(Document, frozen=True):
    side_files: dict[str, list[str]]
    other_side_files: list[str]
    table_logs: dict[str, str]


class Prices(Document, frozen=True):
    vcpu: float
    gib: float


class Contract(Document, frozen=True):
    keys: Keys
    output_files: OutputFiles
    variables: Variables
    lost_claim_exit_code: int
    max_document_bytes: int
    min_hidden_characters: int
    hidden: str
    max_key_bytes: int
    dump_name: str
    max_idle_ms: int
    command_outputs: CommandOutputs
    heartbeat: Heartbeat
    sharing: Sharing
    fargate_usd_per_hour: Prices
    parts: Parts
    data_files: DataFiles
    spec_defaults: dict[str, Any]
    catboost: CatBoostParams
    spark: SparkParams


CONTRACT = msgspec.json.decode(Path(__file__).with_name("contract.json").read_bytes(), type=Contract)
VARIABLES = CONTRACT.variables

# From the runner to the driver. The control plane has no part in these.
SNAPSHOT_URI_VARIABLE = "CATHERD_SNAPSHOT_URI"
PROGRESS_FILE_VARIABLE = "CATHERD_PROGRESS_FILE"
CACHE_VARIABLE = "CATHERD_CACHE"
