"""The parts of a job spec that the runner acts on."""

from dataclasses import dataclass
from typing import Any, Self

from catherd.runner.documents import field, number, strings


@dataclass(frozen=True)
class Requirements:
    libraries: list[str]
    java_classes: list[str]
    rdma: bool


@dataclass(frozen=True)
class Spec:
    document: dict[str, Any]
    engine: str | None
    """None for a `command` job."""
    argv: list[str]
    env: dict[str, str]
    files: list[str]
    requires: Requirements
    vcpus: float
    memory_mib: int
    stall_seconds: float

    @classmethod
    def parse(cls, document: object) -> Self:
        if not isinstance(document, dict) or ("train" in document) == ("command" in document):
            raise ValueError("a spec needs exactly one of `train` and `command`")
        command = field(document, "command", dict, {})
        argv = strings(command, "argv")
        if "command" in document and not argv:
            raise ValueError("`argv` is empty")
        env = field(command, "env", dict, {})
        requires = field(document, "requires", dict, {})
        resources = field(document, "resources", dict, {})
        return cls(
            document=document,
            engine=field(document["train"], "engine", str, "single") if "train" in document else None,
            argv=argv,
            env={name: field(env, name, str) for name in env},
            files=strings(command, "files"),
            requires=Requirements(
                strings(requires, "libraries"),
                strings(requires, "javaClasses"),
                field(requires, "rdma", bool, False),
            ),
            vcpus=number(resources, "vcpus", 1),
            memory_mib=int(number(resources, "memoryMiB", 2048)),
            stall_seconds=number(field(document, "limits", dict, {}), "stallSeconds", 900),
        )
