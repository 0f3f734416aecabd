"""The arguments and options that several commands share."""

import math
import os
import re
from collections.abc import Callable, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from nnapi_py.cli.terminal import note
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_THREADS
from nnapi_py.core.settings import Settings, variable
from nnapi_py.data.images import Preprocessing
from nnapi_py.data.inputs import InputOptions
from nnapi_py.data.workload import ModelFile, make_workload
from nnapi_py.formats.input_shapes import checked_shapes
from nnapi_py.host.files import check_destination

threads_option = click.option(
    "--threads", type=click.IntRange(1, MAX_THREADS), metavar="N", help="Use this many threads."
)


def _use_library(context: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    """Set the variable, so that all the `Settings` of this command have the library."""
    if path is not None:
        name = variable("library")
        context.call_on_close(partial(os.environ.__setitem__, name, os.environ.get(name, "")))
        os.environ[name] = str(path)


library_option = click.option(
    "--library",
    type=Path,
    metavar="FILE",
    expose_value=False,
    callback=_use_library,
    help="Offer the devices of this libneuralnetworks.so, as library:NAME.",
)


def device_option(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --device, and --library for more devices to choose from."""
    named = click.option("--device", metavar="NAME", help="Use this device alone.")
    return named(library_option(command))


def settings_with(**options: Any) -> Settings:
    """Return the environment's settings, overridden by those options that were given."""
    return Settings(**{name: value for name, value in options.items() if value is not None})


def _numbers(text: str) -> tuple[float, ...]:
    values = tuple(map(float, text.strip("[]() ").replace(",", " ").split()))
    if not (values and all(map(math.isfinite, values))):
        raise ValueError(f"{text!r} is not a number, or one for each channel as in 124,116,104.")
    return values


def _named_shape(text: str) -> tuple[str, list[int]]:
    name, equals, sizes = text.rpartition("=")
    listed = re.split(r"\s*[,x]\s*|\s+", sizes.strip("[](), "))
    if not equals or not all(size.isdecimal() for size in listed if size):
        raise ValueError(f"{text!r} is not an input's name and sizes, as in image=1,224,224,3.")
    return name, [int(size) for size in listed if size]


def takes_model(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command MODEL and the options on what to take from it, as one `ModelFile`."""

    @click.argument("model", type=click.Path(path_type=Path, readable=False))
    @click.option("--signature", metavar="NAME", help="Use this signature of the model.")
    @click.option(
        "--shape", type=_named_shape, multiple=True, metavar="NAME=1,2,3", help="Resize an input."
    )
    @click.option("--member", metavar="NAME", help="Use this model of a bundle.")
    @click.option("--no-metadata", is_flag=True, help="Ignore the model's metadata.")
    @wraps(command)
    def gather_then_run(model: Path, shape: Sequence[tuple[str, list[int]]], **others: Any) -> None:
        choices = map(others.pop, ("member", "signature", "no_metadata"))
        command(ModelFile(model, checked_shapes(dict(shape)), *choices), **others)

    return gather_then_run


def takes_workload(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command MODEL, INPUTS and the options on how to read them, as one `Workload`."""

    @takes_model
    @click.argument("inputs", nargs=-1)
    @click.option("--mean", type=_numbers, metavar="M[,M,M]", help="Subtract this from pixels.")
    @click.option("--scale", type=_numbers, metavar="S[,S,S]", help="Then divide them by this.")
    @click.option("--stretch", is_flag=True, help="Stretch images to fit, rather than crop them.")
    @click.option("--real", is_flag=True, help="Arrays hold real numbers: quantise them to suit.")
    @click.option("--relaxed", is_flag=True, help="Allow float32 the precision of float16.")
    @wraps(command)
    def read_then_run(
        model: ModelFile, inputs: Sequence[str], real: bool, relaxed: bool, **others: Any
    ) -> None:
        images = Preprocessing(others.pop("mean"), others.pop("scale"), others.pop("stretch"))
        if 0 in (images.scale or ()):
            raise BadDataError("--scale is 0; expected a number to divide by")
        workload = make_workload(model, inputs, InputOptions(images, real, note), relaxed=relaxed)
        if (trace := Settings().trace) and trace.is_file():
            check_destination(trace, workload.files)
        command(workload, **others)

    return read_then_run
