import logging
import sys

import pytest

from nnapi_py.host.log import logger
from tests.graphs import compiled, convolution_chain
from tests.native import output_of


@pytest.fixture(autouse=True)
def _restore_the_level():
    level = logger.level
    yield
    logger.setLevel(level)


@pytest.mark.parametrize("level", [logging.DEBUG, logging.INFO, logging.CRITICAL])
def test_compiling_keeps_a_level_that_the_program_has_set(level):
    compiled(convolution_chain(), log="info")
    logger.setLevel(level)
    compiled(convolution_chain())
    assert logger.level == level


def test_otherwise_the_latest_compilation_sets_the_level():
    compiled(convolution_chain(), log="info")
    assert logger.level == logging.INFO
    compiled(convolution_chain())
    assert logger.level == logging.WARNING


def test_importing_keeps_a_level_that_the_program_has_set():
    script = (
        "import logging; logger = logging.getLogger('nnapi_py'); logger.setLevel(5);"
        "import nnapi_py.host.log; print(logger.level)"
    )
    assert output_of(sys.executable, "-c", script) == "5\n"
