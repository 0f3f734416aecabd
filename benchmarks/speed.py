"""Time .tflite files here, on XNNPACK and on OpenVINO.

The engines take turns in short bursts on the same random inputs, so that a busy machine slows them
alike. A figure is the lower quartile of the time to pass the inputs, run and fetch the outputs.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import openvino
from ai_edge_litert.interpreter import Interpreter
from matplotlib.figure import Figure

import nnapi_py as nn

ROUNDS, BURST = 20, 5
# Lets the workers of the engine before go to sleep.
PAUSE_SECONDS = 0.03

Run = Callable[[], object]
Times = dict[str, float]


def random_inputs(model: nn.Model) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    shapes = [[size or 1 for size in x.shape] for x in model.inputs]
    return [
        (random.random(shape) * (1 if x.dtype.kind == "f" else 127)).astype(x.dtype)
        for x, shape in zip(model.inputs, shapes, strict=True)
    ]


def on_xnnpack(path: Path, threads: int, inputs: Sequence[np.ndarray]) -> Run:
    peer = Interpreter(str(path), num_threads=threads)
    peer.allocate_tensors()
    sources = [detail["index"] for detail in peer.get_input_details()]
    results = [detail["index"] for detail in peer.get_output_details()]

    def run() -> object:
        for index, array in zip(sources, inputs, strict=True):
            peer.set_tensor(index, array)
        peer.invoke()
        return [peer.get_tensor(index) for index in results]

    return run


def on_openvino(path: Path, threads: int, inputs: Sequence[np.ndarray]) -> Run:
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(str(path), "CPU", options).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True)


def measure(path: Path, device: str | None, threads: int) -> Times:
    """Milliseconds, by engine."""
    model = nn.load(path)
    compiled, inputs = model.compile(device, threads), random_inputs(model)
    runs = {"nnapi-py": lambda: compiled.run(*inputs), "XNNPACK": on_xnnpack(path, threads, inputs)}
    try:
        runs["OpenVINO"] = on_openvino(path, threads, inputs)
    except RuntimeError:
        print(f"OpenVINO cannot load {path.name}")
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            time.sleep(PAUSE_SECONDS)
            for _ in range(BURST):
                start = time.perf_counter()
                run()
                samples[name].append(time.perf_counter() - start)
    return {name: 1e3 * statistics.quantiles(times)[0] for name, times in samples.items()}


def draw(results: dict[str, Times], threads: int, path: Path) -> None:
    figure = Figure((7.5, 1 + 0.55 * len(results)), layout="constrained")
    axes = figure.subplots()
    colours = {"nnapi-py": "#1f6fb2", "XNNPACK": "#a9a9a9", "OpenVINO": "#e0b36a"}
    for place, (engine, colour) in enumerate(colours.items(), -1):
        ratios = [times.get(engine, np.nan) / times["XNNPACK"] for times in results.values()]
        rows = np.arange(len(results)) + 0.27 * place
        axes.bar_label(
            axes.barh(rows, ratios, 0.27, color=colour, label=engine), fmt=" %.2f", size=8
        )
    axes.set_yticks(range(len(results)), list(results), parse_math=False)
    axes.set_xlabel(f"time ÷ XNNPACK's, with {threads} thread{'s' * (threads > 1)}; less is better")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", help="pin the models to this device")
    parser.add_argument("--chart", type=Path, help="draw the result in this .svg file")
    arguments = parser.parse_args()
    results = {}
    for path in arguments.models:
        times = results[path.stem] = measure(path, arguments.device, arguments.threads)
        columns = "".join(f"  {name} {value:6.2f} ms" for name, value in times.items())
        print(f"{path.stem:28}{columns}  ratio {times['nnapi-py'] / times['XNNPACK']:.2f}")
    mean = statistics.geometric_mean(t["nnapi-py"] / t["XNNPACK"] for t in results.values())
    print(f"geometric mean of the ratios to XNNPACK: {mean:.2f}")
    if arguments.chart:
        draw(results, arguments.threads, arguments.chart)


if __name__ == "__main__":
    main()
