"""Random numbers."""

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import FLOATS, INT32, typings
from nnapi_py.declare.op import Op, arguments
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import Form, scalar, tensor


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
