"""Which attempt of which job this container is, and where its documents go."""

from collections.abc import Mapping
from dataclasses import dataclass

from catherd.problem import Problem
from catherd.runner.documents import FORMAT, PATIENCE_SECONDS, S3_ERRORS, field, patiently, read_document
from catherd.runner.spec import Spec
from catherd.storage import split_uri


@dataclass(frozen=True)
class Assignment:
    bucket: str
    job_id: str
    attempt: int
    spec: Spec
    batch_job_id: str
    node: int
    node_count: int
    in_group: bool = False

    def uri(self, prefix: str, suffix: str = "") -> str:
        return f"s3://{self.bucket}/{prefix}/{self.job_id}/{self.attempt}{suffix}"

    def driver_variables(self) -> dict[str, str]:
        return {
            "CATHERD_JOB_ID": self.job_id,
            "CATHERD_ATTEMPT": str(self.attempt),
            "CATHERD_OUTPUT_URI": self.uri("outputs", "/"),
            "CATHERD_SNAPSHOT_URI": f"s3://{self.bucket}/snapshots/{self.job_id}/",
        }


def read_assignment(
    manifest_uri: str, environ: Mapping[str, str], patience_seconds: float = PATIENCE_SECONDS
) -> Assignment:
    try:
        manifest = patiently(lambda: read_document(manifest_uri), patience_seconds)
        member = _member(manifest, int(environ.get("AWS_BATCH_JOB_ARRAY_INDEX", 0)))
        return Assignment(
            bucket=split_uri(manifest_uri)[0],
            job_id=field(member, "jobId", str),
            attempt=field(member, "attempt", int),
            spec=Spec.parse(field(member, "spec", dict)),
            batch_job_id=field(dict(environ), "AWS_BATCH_JOB_ID", str).partition("#")[0],
            node=int(environ.get("AWS_BATCH_JOB_NODE_INDEX", 0)),
            node_count=int(environ.get("AWS_BATCH_JOB_NUM_NODES", 1)),
            in_group=bool(field(manifest, "groupId", str, "")),
        )
    except S3_ERRORS as error:
        raise Problem(
            "INFRASTRUCTURE",
            f"Could not read the manifest {manifest_uri}: {error}",
            "Check that the job's subnets reach S3, and that the job role may read the bucket.",
            transient=True,
        ) from error
    except ValueError as error:
        raise Problem(
            "INFRASTRUCTURE",
            f"Cannot start from the manifest {manifest_uri}: {error}.",
            "Rebuild the image from the version of catherd that is deployed.",
        ) from error


def _member(manifest: object, index: int) -> object:
    version = field(manifest, "format", int)
    if version != FORMAT:
        raise ValueError(f"it has format {version}, and this runner reads format {FORMAT}")
    members: list[object] = field(manifest, "members", list)
    if not 0 <= index < len(members):
        raise ValueError(f"it has no member {index}")
    return members[index]
