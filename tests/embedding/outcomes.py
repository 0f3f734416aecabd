"""What the host program's runs are held to."""

from nnapi_py.core.codes import ResultCode

OK = str(ResultCode.NO_ERROR.value)
FAILED = str(ResultCode.OP_FAILED.value)


def lines_of(done):
    """What a host printed, given that it ended well and nothing reached its stderr."""
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def complaint_of(done, *printed):
    """The one line on the stderr of a host that ended well and printed just these lines."""
    assert (done.returncode, done.stdout.splitlines()) == (0, list(printed)), done.stderr
    (line,) = done.stderr.splitlines()
    return line
