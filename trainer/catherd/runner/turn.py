"""One job's time in a container that may go on to others."""

import hashlib
import secrets
import time
from collections.abc import Mapping

from catherd.runner.documents import S3_ERRORS, patiently, read_document, status_of, write_document

PATIENCE_SECONDS = 10.0


class Turn:
    def __init__(self, host: str | None) -> None:
        """`host` is the job that the container was started for, where that is another."""
        self._host, self._secret = host, secrets.token_hex(16)
        self.mark = hashlib.sha256(self._secret.encode()).hexdigest()

    def announced(self) -> dict[str, object]:
        """For the claim. A driver can read that, but cannot learn from it the secret that ends the turn."""
        return {"mark": self.mark, "atMs": _now_ms()} | ({"host": self._host} if self._host else {})

    def end(self, uri: str, exit_code: int, report: Mapping[str, object]) -> bool:
        """Whether the container is free to go on.

        It is not if the control plane has created the file first, which it does before it stops the
        container.
        """
        document = {**report, "secret": self._secret, "exitCode": exit_code, "atMs": _now_ms()}

        def settle() -> bool:
            try:
                write_document(uri, document, IfNoneMatch="*")
                return True
            except S3_ERRORS as error:
                if status_of(error) != 412:
                    raise
            # It may still be ours, from a write whose response was lost.
            found = read_document(uri)
            return isinstance(found, dict) and found.get("secret") == self._secret

        try:
            return patiently(settle, PATIENCE_SECONDS)
        except (*S3_ERRORS, ValueError, RecursionError):
            return False


def _now_ms() -> int:
    return round(time.time() * 1000)
