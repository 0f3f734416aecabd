"""A model with its inputs: the arguments that run, bench and compare share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np

from nnapi_py import formats
from nnapi_py.api.compiled import initial_state
from nnapi_py.api.tensor import visible
from nnapi_py.cli.images import Preparation
from nnapi_py.cli.inputs import read_inputs
from nnapi_py.compiler.program import Program
from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_THREADS
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.registry import find_device
from nnapi_py.execution.plan import Plan
from nnapi_py.ir.spec import ModelSpec

model_argument = click.argument("model", type=click.Path(path_type=Path, readable=False))
device_option = click.option("--device", metavar="NAME", help="Use this device alone.")
threads_option = click.option(
    "--threads", type=click.IntRange(1, MAX_THREADS), metavar="N", help="Use this many threads."
)


@dataclass(frozen=True)
class Trial:
    """`inputs` include the model's state. They came from "files", the "capture" or "random"."""

    path: Path
    spec: ModelSpec
    inputs: Sequence[Array | None]
    origin: str
    recorded_outputs: Sequence[Array | None] = ()

    @property
    def input_types(self) -> list[OperandType | None]:
        """The model's input types, with the shapes of these arrays."""
        pairs = zip(self.spec.types(self.spec.inputs), self.inputs, strict=True)
        return [None if x is None else declared.with_shape(x.shape) for declared, x in pairs]

    def compile(self, settings: Settings, device: str | None = None) -> Plan:
        """The plan for these inputs."""
        return program_for(self.spec, settings, device).plan_for(self.input_types)


def program_for(spec: ModelSpec, settings: Settings, device: str | None) -> Program:
    """The model, pinned to the device of that name if there is one."""
    return Program(spec, None if device is None else [find_device(device, settings)], settings)


def settings_with(**options: Any) -> Settings:
    """The environment's settings, under those options that were given."""
    return Settings(**{name: value for name, value in options.items() if value is not None})


def _numbers(text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.strip("[]() ").replace(",", " ").split()))
    except ValueError:
        values = ()
    if not (values and all(map(math.isfinite, values))):
        raise ValueError(f"{text!r} is not a number, or one for each channel as in 124,116,104.")
    return values


def takes_trial(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command MODEL, INPUTS and the options on how to read them, as one `Trial`."""

    @model_argument
    @click.argument("inputs", nargs=-1)
    @click.option(
        "--mean",
        type=_numbers,
        metavar="M[,M,M]",
        help="Subtract this from pixels, which run from 0 to 255.",
    )
    @click.option("--scale", type=_numbers, metavar="S[,S,S]", help="Then divide them by this.")
    @click.option("--stretch", is_flag=True, help="Stretch images to fit, rather than crop them.")
    @click.option("--real", is_flag=True, help="Arrays hold real numbers: quantise them to suit.")
    @wraps(command)
    def read_then_run(
        model: Path,
        inputs: Sequence[str],
        mean: tuple[float, ...] | None,
        scale: tuple[float, ...] | None,
        stretch: bool,
        real: bool,
        **others: Any,
    ) -> None:
        if scale and 0 in scale:
            raise BadDataError("--scale is 0; expected a number to divide by")
        spec, recorded_inputs, recorded_outputs = formats.load_with_run(model)
        wanted, state = visible(spec, spec.inputs), initial_state(spec)
        if inputs or not wanted:
            arrays = read_inputs(inputs, wanted, Preparation(mean, scale, stretch), real=real)
            trial = Trial(model, spec, [*arrays, *state], "files")
        elif recorded_inputs is not None:
            trial = Trial(model, spec, recorded_inputs, "capture", recorded_outputs or ())
        else:
            trial = Trial(
                model, spec, [*(_random(tensor._type) for tensor in wanted), *state], "random"
            )
        command(trial, **others)

    return read_then_run


def _random(declared: OperandType) -> Array:
    """The same in every run. Plain integers are zeros, since they may be indexes."""
    generator, dims = np.random.default_rng(0), sample_type(declared).dims
    if declared.is_quantized:
        stored = np.iinfo(declared.dtype)
        return generator.integers(stored.min, stored.max, dims, declared.dtype, endpoint=True)
    return np.asarray(generator.uniform(-1, 1, dims)).astype(declared.dtype)
