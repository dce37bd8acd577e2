"""The trainer must run on what its images hold, and its tests must not have more to offer."""

import ast
import re
import sys
from importlib.metadata import distributions, packages_distributions
from pathlib import Path

import pytest

TRAINER = Path(__file__).parents[1]
# The Spark image adds these to the default one.
SPARK_MODULES = {"pyspark", "py4j", "catboost_spark"}


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def locked(name):
    lines = (TRAINER / "locks" / f"{name}.txt").read_text()
    return {normal(package) for package in re.findall(r"^([\w.-]+)==", lines, re.MULTILINE)}


def imported_by(file):
    """Also what is imported inside a function, which no test may happen to call."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_the_tests_have_only_the_images_packages_and_pytest():
    installed = {normal(one.name) for one in distributions()}

    extra = installed - locked("image") - {"pip", "setuptools"}

    assert extra <= {"pytest", "pluggy", "iniconfig", "pygments", "colorama"}


@pytest.mark.parametrize("package", sorted(TRAINER.glob("catherd/*")), ids=lambda path: path.name)
def test_the_image_has_all_that_the_trainer_imports(package):
    image = locked("image")
    offered = {module for module, names in packages_distributions().items() if normal(names[0]) in image}
    offered |= {"catherd", *sys.stdlib_module_names, *(SPARK_MODULES if package.name == "spark" else ())}
    files = [package] if package.suffix == ".py" else package.rglob("*.py")

    assert {module for file in files for module in imported_by(file)} - offered == set()
