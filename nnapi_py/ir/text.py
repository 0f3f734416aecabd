"""A graph as lines of text."""

from nnapi_py.core.text import printable
from nnapi_py.ir.control_flow import Nested
from nnapi_py.ir.graph import Graph, Node, Value


def value_names(graph: Graph) -> dict[Value, str]:
    """'%3' for the model's operand 3, and '%t7' for a value that the compiler has made."""
    return {
        value: f"%t{position}" if value.index is None else f"%{value.index}"
        for position, value in enumerate(graph.values())
    }


def parameters(node: Node) -> str:
    """'activation=RELU', and so on for each."""
    if not node.is_resolved:
        return "resolved at the run"
    pairs = [(field, value) for field, value in vars(node.op).items() if type(value) is not Graph]
    return ", ".join(f"{field}={getattr(value, 'name', value)}" for field, value in pairs)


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
