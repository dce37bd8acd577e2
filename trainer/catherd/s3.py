"""The trainer's S3 calls, with their failures as problems."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

from catherd.problem import Problem
from catherd.storage import s3_client, split_uri


def is_object(uri: str) -> bool:
    with _reading(uri):
        bucket, key = split_uri(uri)
        if not key or key.endswith("/"):
            return False
        try:
            s3_client().head_object(Bucket=bucket, Key=key)
        except ClientError as error:
            if _status(error) == 404:
                return False
            raise
        return True


def list_names(folder_uri: str) -> list[str]:
    """The names of the objects whose URIs begin so, without that beginning."""
    with _reading(folder_uri):
        bucket, prefix = split_uri(folder_uri)
        pages = s3_client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
    return [key.removeprefix(prefix) for key in keys if not key.endswith(("/", "_$folder$"))]


def download(uri: str, path: Path) -> None:
    with _reading(uri):
        s3_client().download_file(*split_uri(uri), str(path))


def upload(uri: str, content: bytes, media_type: str) -> None:
    """One PUT, so that the object appears whole, with a checksum that S3 verifies and keeps."""
    bucket, key = split_uri(uri)
    checksum = base64.b64encode(hashlib.sha256(content).digest()).decode()
    try:
        s3_client().put_object(
            Bucket=bucket, Key=key, Body=content, ContentType=media_type, ChecksumSHA256=checksum
        )
    except (BotoCoreError, ClientError) as error:
        remedy = "Run the job again. If this repeats, check the job role and the bucket's policy."
        raise Problem("INFRASTRUCTURE", f"Cannot write {uri}: {error}", remedy, _may_pass(error)) from error


@contextmanager
def _reading(uri: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, ParamValidationError) as error:
        raise Problem("INPUT_UNREACHABLE", f"{uri} is not a valid S3 URI.", "Correct the URI.") from error
    except (BotoCoreError, Boto3Error, ClientError) as error:
        transient = _may_pass(error)
        remedy = "Run the job again." if transient else "Check the bucket and the key."
        if isinstance(error, ClientError) and _status(error) == 403:
            remedy = "Name the bucket in the stack's dataBuckets, and check its policy and its KMS key."
        raise Problem("INPUT_UNREACHABLE", f"Cannot read {uri}: {error}", remedy, transient) from error


def _may_pass(error: Exception) -> bool:
    return not isinstance(error, ClientError) or _status(error) >= 500 or _status(error) in (408, 429)


def _status(error: ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500))
