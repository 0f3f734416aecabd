"""Random numbers."""

from enum import IntEnum

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import (
    FLOAT32,
    FLOATS,
    INT32,
    INT64,
    INTEGERS,
    UINT64,
    UNSIGNED,
    typings,
)
from nnapi_py.declare.op import Op, arguments
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import OUTPUT, Form, N, scalar, tensor, vector
from nnapi_py.declare.vectors import checked_sizes, require_length, row, single


class RandomMultinomial(Op, code=OperationCode.RANDOM_MULTINOMIAL, level=3):
    """Draws classes from the softmax of each row. Two seeds of 0 give new draws in each run."""

    sample_count: int = 1

    forms = (
        Form(
            (tensor("logits"), scalar("sample_count"), tensor("seeds", INT32)),
            (tensor("output", INT32),),
        ),
    )
    types = typings(*FLOATS)
    is_pure = False
    method = arguments("sample_count", "seeds", seeds=(0, 0))

    def infer(self, logits: OperandType, seeds: OperandType) -> Dims:
        sizes = Sizes()
        sizes.match(logits, "logits", "batch", "classes")
        sizes.require_some("classes")
        require(seeds.size >= 2, f"the seeds tensor is {seeds}; expected 2 seeds")
        count = self.sample_count
        require(count >= 0, f"the sample count is {count}; expected 0 or more")
        return (logits.dims[0], count)


_STREAM = (vector("seeds", INT64, lambda seeds: tuple(map(int, seeds))), tensor("position", UINT64))
_NEXT_POSITION = tensor("next position", UINT64)


class RandomStream(Op):
    """Draws from LiteRT's Philox stream for two `seeds`, and gives the position after the draws.

    Two seeds of 0 give new draws in each run.
    """

    seeds: tuple[int, ...] = (0, 0)

    is_pure = False
    method = None

    def results(self, dims: Dims, position: OperandType) -> list[Shape]:
        """Check what the operations share, and return the shapes of the draws and the position."""
        require_length(self.seeds, "seeds", 2)
        require(position.size == 1, f"the position is {position}; expected one")
        return [dims, (1,)]


class RandomTensor(RandomStream):
    """A tensor of `shape` whose elements are drawn one by one."""

    shape: tuple[int, ...]

    forms = (Form((row("shape"), *_STREAM), (OUTPUT, _NEXT_POSITION)),)
    types = typings(FLOAT32)

    def infer(self, position: OperandType) -> list[Shape]:
        return self.results(checked_sizes(self.shape, "shape"), position)


class RandomUniform(RandomTensor, name="RANDOM_UNIFORM"):
    """Numbers from 0 up to 1."""


class RandomStandardNormal(RandomTensor, name="RANDOM_STANDARD_NORMAL"):
    """Normally distributed numbers with mean 0 and variance 1."""


class Multinomial(RandomStream, name="MULTINOMIAL"):
    """RANDOM_MULTINOMIAL, drawn from a stream."""

    sample_count: int = 1

    forms = (
        Form(
            (tensor("logits"), single("sample_count", INT32), *_STREAM),
            (tensor("output", N), _NEXT_POSITION),
        ),
    )
    types = (*typings(FLOAT32), *typings(FLOAT32, N=INT64))

    def infer(self, logits: OperandType, position: OperandType) -> list[Shape]:
        draws = RandomMultinomial(sample_count=self.sample_count)
        return self.results(draws.infer(logits, OperandType(INT32, (2,))), position)


class RngAlgorithm(IntEnum):
    """A counter-based generator. The default is Philox."""

    DEFAULT = 0
    PHILOX = 1
    THREEFRY = 2


class RngBitGenerator(Op, name="RNG_BIT_GENERATOR"):
    """The next state, and random bits in `shape`, from a state [key, counter].

    Philox's state may have a third word, which is the upper half of its counter.
    """

    shape: tuple[int, ...]
    algorithm: RngAlgorithm = RngAlgorithm.DEFAULT

    forms = (
        Form(
            (tensor("state", UINT64), row("shape"), scalar("algorithm", parse=RngAlgorithm)),
            (tensor("new state", UINT64), OUTPUT),
        ),
    )
    types = typings(*INTEGERS, *UNSIGNED)
    method = None

    def infer(self, state: OperandType) -> list[Shape]:
        most = 2 if self.algorithm is RngAlgorithm.THREEFRY else 3
        require(state.dims in ((2,), (most,)), f"the state is {state}; expected 2 to {most} words")
        return [state.dims, checked_sizes(self.shape, "shape")]
