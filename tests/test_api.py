"""Every public name is documented in full, and docs/api.md is up to date. test_docs.py runs the examples."""

import ast
import inspect
import re

import pytest

import bestpoint
from tests import api

every_name = pytest.mark.parametrize("name", api.NAMES)


def with_methods(name):
    if "catboost" in name:
        pytest.importorskip("catboost")
    found = api.find(name)
    return [found, *api.members(found)[0].values()]


def arguments(node):
    return [found for found in ast.walk(node.args) if isinstance(found, ast.arg)]


def test_no_public_name_is_missing():
    manual = "".join(page.read_text("utf-8") for page in api.PAGE.parent.glob("*.md") if page != api.PAGE)
    imported = re.findall(r">>> from bestpoint\.([\w.]+) import (\w+)$", manual, flags=re.M)
    assert imported and {*bestpoint.__all__, *map(".".join, imported)} <= set(api.NAMES)


@every_name
def test_parameters_and_results_are_described(name):
    for documented in with_methods(name):
        parts, node = api.sections(documented), api.definition(documented)
        assert parts[""], documented
        if node:
            entries = api.entries(parts.get("Parameters", ""))
            described = {word for names, _, _ in entries for word in re.findall(r"\w+", names)}
            assert described == {argument.arg for argument in arguments(node)}, documented
            assert ast.unparse(node.returns) == "None" or parts.keys() & {"Returns", "Yields"}, documented
    assert all(map(inspect.getdoc, api.members(api.find(name))[1].values()))


@pytest.mark.parametrize("name", [name for name in api.NAMES if name not in api.CHAPTERS["Errors"]])
def test_each_has_an_example(name):
    owner, *methods = with_methods(name)
    shared = api.sections(owner).get("Examples", "")
    assert ">>> " in shared
    for method in methods:
        assert f".{method.__name__}(" in shared + api.sections(method).get("Examples", ""), method


@every_name
def test_signatures_have_real_types(name):
    for node in filter(None, map(api.definition, with_methods(name))):
        for annotation in [node.returns, *(argument.annotation for argument in arguments(node))]:
            assert not re.search(r"\bAny\b", ast.unparse(annotation)), node.name


def test_the_page_is_up_to_date():
    pytest.importorskip("catboost")
    assert api.PAGE.read_text("utf-8") == api.page(), "run python tests/api.py"
