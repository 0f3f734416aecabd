"""Joins the connected models of an nnpackage into one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter

from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.formats.bundles.nnpackage import Endpoint, Package
from nnapi_py.formats.input_shapes import InputShapes, shapes_by_position
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.spec import ModelSpec, Operand


def link(
    package: Package, load: Callable[[bytes, InputShapes], ModelSpec], input_shapes: InputShapes
) -> ModelSpec:
    """Return one model that computes what the package does. `load` parses one of its files."""
    read = cache(lambda name: package.members[name]())

    def load_model(number: int, resized: InputShapes) -> ModelSpec:
        try:
            return load(read(package.models[number]), resized)
        except Error as error:
            raise error.within(repr(package.models[number])) from None

    models = [load_model(number, {}) for number in range(len(package.models))]
    inputs, outputs = _interface(package, models)
    taken = _ends(models, "inputs")
    places = [(key, end) for n, end in enumerate(inputs) for key in (taken[end].name, n)]
    wanted = shapes_by_position(input_shapes, places)
    builder, given = ModelBuilder(), dict[Endpoint, Operand]()
    for number in _run_order(package):
        feeds = {end: given[x] for end, x in package.sources.items() if end.model == number}
        if wanted:
            own = {end: x.type.dims for end, x in feeds.items() if x.type.is_static} | wanted
            resized: InputShapes = {x.position: own[x] for x in own if x.model == number}
            models[number] = load_model(number, resized)
        model = models[number]
        for end, source in feeds.items():
            index = model.inputs[end.position]
            model.operands[index] = _converted(builder, source, model.operands[index], end)
        for kind, reads, writes in model.operations:
            builder.emit(kind, *([model.operands[i] for i in side] for side in (reads, writes)))
        given |= _ends(models, "outputs", number)
    taken = _ends(models, "inputs")
    # Resource variables come first among a model's state, and each model has its own.
    state = sorted(
        (position >= len(model.variables), number, position - model.state_count)
        for number, model in enumerate(models)
        for position in range(model.state_count)
    )
    before = [models[n].operands[models[n].inputs[at]] for _, n, at in state]
    after = [models[n].operands[models[n].outputs[at]] for _, n, at in state]
    spec = builder.finish(
        [*map(taken.__getitem__, inputs), *before],
        [*map(given.__getitem__, outputs), *after],
        len(state),
    )
    variables = (
        variable._replace(container=f"{number}/{variable.container}")
        for number, model in enumerate(models)
        for variable in model.variables
    )
    return replace(spec, variables=tuple(variables))


def _ends(
    models: Sequence[ModelSpec], side: str, only: int | None = None
) -> Mapping[Endpoint, Operand]:
    """Return the models' visible "inputs" or "outputs"."""
    return {
        Endpoint(number, position): model.operands[index]
        for number, model in enumerate(models)
        if only in (None, number)
        for position, index in enumerate(getattr(model, side)[: -model.state_count or None])
    }


def _interface(
    package: Package, models: Sequence[ModelSpec]
) -> tuple[list[Endpoint], list[Endpoint]]:
    taken, given = _ends(models, "inputs"), _ends(models, "outputs")
    sources, used = package.sources, set(package.sources.values())
    inputs = package.inputs or [end for end in taken if end not in sources]
    outputs = package.outputs or [end for end in given if end not in used]
    for noun, named, ends in (
        ("input", [*inputs, *sources], taken),
        ("output", [*outputs, *used], given),
    ):
        if absent := [end for end in named if end not in ends]:
            raise BadDataError(f"the package connects the {noun} {absent[0]}, which is not there")
    if sorted([*inputs, *sources]) != sorted(taken):
        raise BadDataError("each model's input must be connected, or in pkg-inputs, exactly once")
    return inputs, outputs


def _run_order(package: Package) -> list[int]:
    sorter = TopologicalSorter[int](dict.fromkeys(range(len(package.models)), ()))
    for target, source in package.sources.items():
        sorter.add(target.model, source.model)
    try:
        return list(sorter.static_order())
    except CycleError:
        raise BadDataError("the package connects its models in a cycle") from None


def _converted(builder: ModelBuilder, source: Operand, target: Operand, end: Endpoint) -> Operand:
    """Return `source`, quantised or dequantised to the type of the input that it feeds."""
    mismatch = BadDataError(f"the package connects {source.type} to the input {end}, {target.type}")
    is_real = all(x.type.is_quantized or x.type.dtype.kind == "f" for x in (source, target))
    if not shapes.agree(source.type.shape, target.type.shape):
        raise mismatch
    if source.type.with_shape(None) == target.type.with_shape(None):
        return source
    if not is_real:
        raise mismatch
    converted = builder.convert(source, target.type)
    assert isinstance(converted, Operand)
    return converted
