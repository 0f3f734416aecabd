"""Converts a .wav file to the input of a model."""

import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.quantization import quantize
from nnapi_py.core.types import Array, OperandType

_RATES = range(1_000, 768_001)


def is_wav(path: Path) -> bool:
    """Return whether a file starts as a .wav file does."""
    with path.open("rb") as file:
        head = file.read(12)
    return head[:4] + head[8:] == b"RIFFWAVE"


def read_wav(
    path: Path, wanted: OperandType, sample_rate: int | None, note: Callable[[str], None]
) -> Array:
    """Return the sound in mono, from -1 to 1, at the rate and in the length that are wanted."""
    shape = wanted.shape or (None,)
    # An open size beside a known length is the batch.
    axes = [n for n, size in enumerate(shape) if size not in (1, None)]
    axes = axes or [n for n, size in enumerate(shape) if size is None][-1:]
    if len(axes) != 1 or wanted.dtype.kind not in "fiu":
        raise BadDataError(f"it is a sound, but the input is {wanted}; expected one row of samples")
    samples, rate = _decode(path)
    length, target = shape[axes[0]], sample_rate or rate
    if rate not in _RATES or target not in _RATES:
        limits = f"expected {_RATES[0]} to {_RATES[-1]} Hz"
        raise BadDataError(f"it has {rate} Hz, and the model wants {target} Hz; {limits}")
    seconds = len(samples) / rate
    if target != rate:
        # A second more than is needed keeps the ringing at the cut out of the result.
        kept = samples if length is None else samples[: length * rate // target + rate]
        count = max(len(kept) * target // rate, 1)
        samples = np.fft.irfft(np.fft.rfft(kept), count) * (count / len(kept))
        note(f"Resampled {path} from {rate} to {target} Hz, as the model's metadata says.")
    elif sample_rate is None:
        note(f"The model gives no sample rate, so {path} stays at {rate} Hz.")
    if length is not None and length != len(samples):
        change = "cut" if length < len(samples) else "padded with silence"
        note(f"The model takes {length / target:.3g} s, so the {seconds:.3g} s were {change}.")
        samples = np.pad(samples[:length], (0, max(length - len(samples), 0)))
    sizes = [len(samples) if n in axes else 1 for n in range(len(shape))]
    return _stored(samples.astype(np.float32), wanted).reshape(sizes)


def _decode(path: Path) -> tuple[Array, int]:
    try:
        with wave.open(str(path)) as sound:
            channels, width, rate = sound.getparams()[:3]
            # A stream's header gives no true length.
            frames = sound.readframes(min(sound.getnframes(), path.stat().st_size))
    except (wave.Error, EOFError, RuntimeError) as error:
        cause = str(error) or "it is truncated"
        raise BadDataError(f"the sound cannot be read ({cause}); expected integer PCM") from None
    count = len(frames) // (channels * width)
    if not count or width > 4:
        raise BadDataError(
            f"it has {count} samples of {8 * width} bits; expected some, of up to 32"
        )
    # Samples of any width become the upper bytes of an int32. Those of one byte are unsigned.
    words = np.zeros((count * channels, 4), np.uint8)
    words[:, -width:] = np.frombuffer(frames, np.uint8, len(words) * width).reshape(-1, width)
    words[:, -1] ^= np.uint8(0x80 * (width == 1))
    return words.view("<i4").reshape(count, channels).mean(axis=1) / 2**31, rate


def _stored(samples: Array, wanted: OperandType) -> Array:
    if wanted.dtype.kind == "f":
        return samples.astype(wanted.dtype)
    if wanted.scale not in (0, 1):
        return quantize(samples, wanted)
    if wanted.dtype != np.int16:
        raise BadDataError(f"the input is {wanted}; expected floats, int16 or a quantised type")
    return quantize(samples * 2**15, wanted)
