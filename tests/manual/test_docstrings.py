"""Every public name explains itself, and the examples in its docstring run."""

import doctest
import inspect

import numpy as np
import pytest

import halocline
from halocline import io, lofar, oawrs, optics

PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (halocline, io, lofar, oawrs, optics)
    for name in package.__all__
}
DOCUMENTED = {name: value for name, value in PUBLIC.items() if callable(value)}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "halocline": halocline, "io": io, "lofar": lofar, "oawrs": oawrs}
    value = DOCUMENTED[name]
    found = doctest.DocTestFinder().find(
        value, name, inspect.getmodule(value), globs=names | {"optics": optics}
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in found:
        runner.run(test)
    assert runner.tries, f"{name} shows no use"
    assert not runner.failures
