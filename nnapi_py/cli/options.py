"""The arguments and options that several commands share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nnapi_py import formats
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_THREADS
from nnapi_py.core.settings import Settings
from nnapi_py.data.images import Preprocessing
from nnapi_py.data.workload import make_workload
from nnapi_py.host.files import check_destination

model_argument = click.argument("model", type=click.Path(path_type=Path, readable=False))
device_option = click.option("--device", metavar="NAME", help="Use this device alone.")
threads_option = click.option(
    "--threads", type=click.IntRange(1, MAX_THREADS), metavar="N", help="Use this many threads."
)


def settings_with(**options: Any) -> Settings:
    """Return the environment's settings, overridden by those options that were given."""
    return Settings(**{name: value for name, value in options.items() if value is not None})


def _numbers(text: str) -> tuple[float, ...]:
    values = tuple(map(float, text.strip("[]() ").replace(",", " ").split()))
    if not (values and all(map(math.isfinite, values))):
        raise ValueError(f"{text!r} is not a number, or one for each channel as in 124,116,104.")
    return values


def takes_workload(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command MODEL, INPUTS and the options on how to read them, as one `Workload`."""

    @model_argument
    @click.argument("inputs", nargs=-1)
    @click.option("--mean", type=_numbers, metavar="M[,M,M]", help="Subtract this from pixels.")
    @click.option("--scale", type=_numbers, metavar="S[,S,S]", help="Then divide them by this.")
    @click.option("--stretch", is_flag=True, help="Stretch images to fit, rather than crop them.")
    @click.option("--real", is_flag=True, help="Arrays hold real numbers: quantise them to suit.")
    @click.option("--relaxed", is_flag=True, help="Allow float32 the precision of float16.")
    @wraps(command)
    def read_then_run(
        model: Path, inputs: Sequence[str], real: bool, relaxed: bool, **others: Any
    ) -> None:
        images = Preprocessing(others.pop("mean"), others.pop("scale"), others.pop("stretch"))
        if 0 in (images.scale or ()):
            raise BadDataError("--scale is 0; expected a number to divide by")
        loaded = formats.load_with_run(model)
        if relaxed:
            loaded = loaded._replace(spec=replace(loaded.spec, relaxed=True))
        workload = make_workload(model, loaded, inputs, images, real=real)
        if (trace := Settings().trace) and trace.is_file():
            check_destination(trace, workload.files)
        command(workload, **others)

    return read_then_run
