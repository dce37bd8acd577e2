"""The Python side's types must keep up with the control plane's schema."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from catherd.kinds import SPECS

SCHEMA = json.loads((Path(__file__).parents[2] / "job-spec.schema.json").read_text())["definitions"]["job"]
# A job adds these to the recipe that its samples and their model carry.
NOT_IN_SPECS = {"lattice", "emptyPeriods", "daysOfYear", "layerFeatures"}


def objects(kind, schema, path="spec"):
    """Each struct within `kind`, beside the properties that the schema gives it."""
    for one in getattr(kind, "types", [kind]):
        if isinstance(one, msgspec.inspect.StructType):
            [properties] = [
                form["properties"] for form in schema.get("anyOf", [schema]) if "properties" in form
            ]
            yield path, one, properties
            for field in one.fields:
                name = field.encode_name
                if name not in NOT_IN_SPECS:
                    yield from objects(field.type, properties.get(name, {}), f"{path}.{name}")


OBJECTS = [one for spec in SPECS.values() for one in objects(msgspec.inspect.type_info(spec), SCHEMA)]


@pytest.mark.parametrize(("path", "struct", "properties"), OBJECTS, ids=[path for path, *_ in OBJECTS])
def test_each_field_is_in_the_schema_and_a_strict_block_has_them_all(path, struct, properties):
    names = {field.encode_name for field in struct.fields} - NOT_IN_SPECS

    assert names == properties.keys() if struct.forbid_unknown_fields else names <= properties.keys()


def test_a_spec_may_accept_just_the_findings_that_the_trainer_has():
    files = (Path(__file__).parents[1] / "catherd").glob("*/**/*.py")
    source = "".join(file.read_text() for file in files if "runner" not in file.parts[-3:])

    used = re.findall(r'(?:\.warn\(|\.refuse\(|\nLEAK = )\s*"([A-Z_]+)"', source)

    assert set(used) == set(SCHEMA["properties"]["accept"]["items"]["enum"])


def test_both_sides_have_the_same_kinds():
    assert {key for rule in SCHEMA["oneOf"] for key in rule["required"]} == SPECS.keys()
