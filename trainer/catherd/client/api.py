"""Requests to `/v1`: signed, and repeated where they fail on the way."""

import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from catherd.client import network
from catherd.client.contract import CONTRACT, Document
from catherd.client.errors import CatherdError
from catherd.client.unconfirmed import UNCONFIRMED, Submission


class Signer:
    """Signature Version 4, with the credentials of a botocore session, which renews them."""

    def __init__(self, url: str, session: Any, region: str | None) -> None:
        named = re.search(r"\.execute-api\.([a-z0-9-]+)\.", urlsplit(url).hostname or "")
        self._session = session
        self._region = region or (named and named[1]) or region_of(session)
        if not self._region:
            message = f"{network.origin_of(url)} names no region. Give region=, or set AWS_REGION."
            raise CatherdError("BAD_OPTIONS", message)

    def headers(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        request = AWSRequest(method, url, headers, body)
        SigV4Auth(self._credentials(), "execute-api", self._region).add_auth(request)
        return dict(request.headers)

    def _credentials(self) -> Any:
        from botocore import exceptions

        try:
            if credentials := self._session.get_credentials():
                return credentials.get_frozen_credentials()
            raise exceptions.NoCredentialsError
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise network.TryAgain(
                CatherdError("UNREACHABLE", f"Cannot renew credentials: {error}")
            ) from None
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise CatherdError("NO_CREDENTIALS", f"No AWS credentials to sign with: {error}") from None


def region_of(session: Any) -> str | None:
    """botocore does not read the variable that the CLI and AWS's other tools go by."""
    return os.environ.get("AWS_REGION") or session.get_config_variable("region")


class Api:
    def __init__(self, url: str, signer: Signer | None = None, keeper: Any = None) -> None:
        self.url = url.rstrip("/")
        self.origin = network.origin_of(url)
        self._signer = signer
        self.keeper = keeper
        """What keeps a local plane up, for as long as any of its jobs is in someone's hands."""

    def get(self, path: str, attempts: int = network.ATTEMPTS, **query: Any) -> Document:
        given = {name: _spelt(value) for name, value in query.items() if value is not None}
        search = urlencode(given, doseq=True, quote_via=quote)
        return self._request("GET", f"{path}?{search}" if search else path, None, {}, attempts)

    def post(self, path: str, body: Document | None = None) -> Document:
        """For a request that does no harm when it arrives twice."""
        return self._request("POST", path, body, {})

    def start(self, path: str, body: Document | None, idempotency_key: str | None) -> Document:
        """For a request that starts work. All of its tries carry one key, so the work starts once."""
        # A local plane has another URL after each start.
        submission = Submission.of("local" if self.keeper else self.url, path, body)
        key = idempotency_key or UNCONFIRMED.take(submission) or str(uuid.uuid4())
        try:
            started = self._request("POST", path, body, {"idempotency-key": key})
        except BaseException as error:
            if isinstance(error, CatherdError):
                if _is_refusal(error):
                    raise
                error.idempotency_key = key
            UNCONFIRMED.keep(submission, key)
            error.add_note(
                "It may have arrived. The same call starts no second job from this Python, "
                f"nor from another with idempotency_key={key!r}."
            )
            raise
        UNCONFIRMED.confirm(key)
        return started

    def listed(self, path: str, key: str, **query: Any) -> Iterator[Document]:
        """A short or empty page is not the last one: only the lack of a cursor says so."""
        cursor = None
        while True:
            page = self.get(path, limit=CONTRACT["maxPageJobs"], cursor=cursor, **query)
            yield from page[key]
            if not (cursor := page.get("cursor")):
                return

    def summed(self, path: str, **query: Any) -> Document:
        """A large group is summed up over several requests, until one brings no gain."""
        before = float("inf")
        while 0 < (reply := self.get(path, **query)).get("uncounted", 0) < before:
            before = reply["uncounted"]
        return reply

    def _request(
        self,
        method: str,
        path: str,
        body: Document | None,
        headers: dict[str, str],
        attempts: int = network.ATTEMPTS,
    ) -> Document:
        if self.keeper and self.keeper.has_ended:
            raise CatherdError("NO_PLANE", "This local plane has stopped. Start one with catherd.local().")
        url, data = f"{self.url}/v1/{path}", None if body is None else json.dumps(body).encode()
        headers = {"accept": "application/json", **headers}
        if data:
            headers["content-type"] = "application/json"

        def once() -> Document:
            signed = self._signer.headers(method, url, headers, data) if self._signer else headers
            try:
                reply = network.send(method, url, headers=signed, body=data)
            except network.NETWORK_ERRORS as error:
                message = f"Cannot reach {self.origin}: {network.reason_of(error)}."
                raise network.TryAgain(CatherdError("UNREACHABLE", message)) from None
            return self._read(reply.status, reply.data, reply.headers)

        return network.retrying(once, attempts)

    def _read(self, status: int, data: bytes, headers: Mapping[str, str]) -> Document:
        try:
            document = json.loads(data)
        except ValueError:
            document = None
        if status < 300 and isinstance(document, dict):
            return document
        failure = self._failure(status, document if isinstance(document, dict) else {})
        if not network.is_transient(status):
            raise failure
        after = headers.get("retry-after", "")
        raise network.TryAgain(failure, int(after) if after.isdecimal() else 0)

    def _failure(self, status: int, problem: Document) -> CatherdError:
        if "code" in problem and "detail" in problem:
            return CatherdError(problem["code"], problem["detail"], status, problem.get("errors", ()))
        # Anything else comes from API Gateway itself, or from a server that is no plane.
        remark = f" ({str(problem['message'])[:300]})" if "message" in problem else ""
        said = f"{self.origin} answered {status}{remark}."
        if status in (401, 403):
            advice = "Credentials must be current, and have grantSubmit or grantRead."
            return CatherdError("FORBIDDEN", f"{said} {advice}", status)
        if network.is_transient(status):
            return CatherdError("UNREACHABLE", said, status)
        return CatherdError("BAD_REPLY", f"{said} Is that a catherd plane?", status)


def is_outage(error: CatherdError) -> bool:
    return network.is_transient(error.status) if error.status else error.code == "UNREACHABLE"


def _is_refusal(error: CatherdError) -> bool:
    """Credentials can end between two tries, so only the plane's own word is sure."""
    return not is_outage(error) and error.code not in ("FORBIDDEN", "NO_CREDENTIALS", "BAD_REPLY", "NO_PLANE")


def _spelt(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool) else value
