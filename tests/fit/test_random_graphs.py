"""Fitting random graphs of everything that the package runs."""

import pytest

from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.fit.audit import lowest_level
from nnapi_py.fit.fitting import fit
from nnapi_py.fit.target import FitTarget
from nnapi_py.fit.verification import verify
from nnapi_py.testing.generation import Generator

GENERATOR = Generator(0, BEYOND_NNAPI, elements=200)


@pytest.mark.parametrize("index", range(2, 120, 3))
def test_an_exact_fit_keeps_the_results(index):
    spec, inputs = GENERATOR.case(index)
    level = (8, 4, 3, 1)[index % 4]
    result = fit(spec, FitTarget(level, exact=True))
    assert result.is_exact
    assert result.obstacles or lowest_level(result.spec)[0] <= level
    verify(spec, result.spec, inputs, 0.01, is_exact=True)
