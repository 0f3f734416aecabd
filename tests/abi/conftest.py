from contextlib import contextmanager

import pytest

from tests.abi.client import Builder, Client, Refused, add_model, floats


@pytest.fixture
def c():
    client = Client()
    yield client
    client.close()


@pytest.fixture
def builder(c):
    return Builder(c)


@pytest.fixture
def refused(capfd):
    """Expects a call to fail with a code, and to say why in one line that has the fragments."""

    @contextmanager
    def expect(code, *fragments):
        capfd.readouterr()
        with pytest.raises(Refused) as raised:
            yield
        out, err = capfd.readouterr()
        assert (raised.value.code.name, out, err.count("\n")) == (code, "", 1), err
        for fragment in (raised.value.function, code, *fragments):
            assert fragment in err

    return expect


@pytest.fixture
def adder(c):
    """A finished compilation that adds two vectors of two floats."""
    return c.compile(add_model(c))


@pytest.fixture
def pinned_adder(c):
    return c.compile(add_model(c), pinned=True)


@pytest.fixture
def total():
    return floats(0, 0)


@pytest.fixture
def bound(c, pinned_adder, total):
    """An execution that is ready to make `total` [4, 6]."""
    return c.execution(pinned_adder, [floats(1, 2), floats(3, 4)], [total])
