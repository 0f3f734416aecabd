"""A graph as lines of text."""

from collections.abc import Iterable

from nnapi_py.core.text import printable
from nnapi_py.ir.control_flow import Nested
from nnapi_py.ir.graph import Graph, Node, Value


def value_names(graph: Graph) -> dict[Value, str]:
    """'%3' for the model's operand 3, and '%t7' for a value that the compiler has made."""
    return {
        value: f"%t{position}" if value.index is None else f"%{value.index}"
        for position, value in enumerate(graph.values())
    }


def parameters(node: Node, fields: Iterable[str] | None = None) -> str:
    """Format a node's parameters, or only these, as in 'activation=RELU, axis=1'."""
    if not node.is_resolved:
        return "resolved at the run"
    values = vars(node.op)
    shown = (x for x in (values if fields is None else fields) if type(values[x]) is not Graph)
    return ", ".join(f"{x}={getattr(values[x], 'name', values[x])}" for x in shown)


def as_text(graph: Graph) -> list[str]:
    """A line for each input, each constant, each node and the outputs."""
    names = value_names(graph)

    def declared(value: Value) -> str:
        return f"{names[value]}{f' {value.name!r}' * bool(value.name)}: {value.type}"

    lines = [f"input {declared(value)}" for value in graph.inputs]
    lines += [f"constant {declared(value)}" for value in names if value.is_constant]
    for node in graph.nodes:
        operands = ", ".join(names[value] if value else "omitted" for value in node.inputs)
        call = f"{node.kind.name}({'; '.join(filter(None, (operands, parameters(node))))})"
        place = f" on {node.device}" * bool(node.device)
        lines.append(f"{', '.join(map(declared, node.outputs))} = {call}{place}")
        for role, inner in node.op.graphs.items() if isinstance(node.op, Nested) else ():
            lines += [f"  {role}:", *(f"    {line}" for line in as_text(inner))]
    lines.append(f"output {', '.join(names[value] for value in graph.outputs)}")
    return [printable(line) for line in lines]
