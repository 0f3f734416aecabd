"""IF and WHILE with fixed shapes, as operations that hold graphs instead of referring to models.

Only a device with `runs_control_flow` gets them. Their graphs are resolved and lowered for that
device, and each output of a graph is a distinct value that one of its nodes writes.
"""

from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.ir.graph import Graph
from nnapi_py.ops import Op


class Nested(Op):
    """An operation that holds graphs, the last of which gives its results."""

    # Dead code is kept, since it may fail or never end.
    is_pure = False

    @property
    def graphs(self) -> dict[str, Graph]:
        """Its graphs, by the name of their field."""
        return {field: graph for field, graph in vars(self).items() if isinstance(graph, Graph)}

    def infer(self, *inputs: OperandType) -> list[Shape]:
        *_, last = self.graphs.values()
        return [value.type.shape for value in last.outputs]


class Branch(Nested):
    """Runs one of two graphs. Its inputs are the flag, and then those of either graph."""

    name = "IF"

    then: Graph
    otherwise: Graph


class Loop(Nested):
    """Runs `body` on its own results for as long as `condition` holds.

    Both graphs take all its inputs: first the values that the body gives anew, then the invariants.
    """

    name = "WHILE"

    condition: Graph
    body: Graph
    # False for the counted loop of a decomposition, to which the limit on a WHILE does not apply.
    has_timeout: bool = True
