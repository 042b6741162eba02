"""Editors and documentation tools can inspect every public name."""

import inspect

import pytest

import benchkit

CALLABLE_NAMES = [name for name in benchkit.__all__ if inspect.isfunction(getattr(benchkit, name))]
CLASS_NAMES = [name for name in benchkit.__all__ if inspect.isclass(getattr(benchkit, name))]


@pytest.mark.parametrize("name", CALLABLE_NAMES)
def test_function_documents_each_parameter(name):
    function = getattr(benchkit, name)
    parameters = inspect.signature(function).parameters
    assert [parameter for parameter in parameters if f"{parameter}:" not in inspect.getdoc(function)] == []


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_method_signatures_can_be_evaluated(name):
    methods = inspect.getmembers(getattr(benchkit, name), inspect.isfunction)
    own_methods = [method for _, method in methods if method.__module__.startswith("benchkit")]
    assert all(isinstance(inspect.signature(method), inspect.Signature) for method in own_methods)
