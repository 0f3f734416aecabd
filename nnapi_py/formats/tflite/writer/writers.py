"""The operations that depart from their row in the operator table, and the writer of each."""

from collections.abc import Callable

from nnapi_py.core.derived_types import spanning
from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.writer import (
    beyond_nnapi,
    control_flow,
    custom,
    layers,
    mathematics,
    movement,
    recurrent,
)
from nnapi_py.formats.tflite.writer.rows import by_row
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import BY_NAME
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.joining import Joining
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reshaping import Reshaping

_LEAST_CLAMPED_SCALE = 6 / 2**30
_NAMED: dict[str, Callable[[PendingStep], list[Operand]]] = {
    "CONV_2D DEPTHWISE_CONV_2D GROUPED_CONV_2D": layers.conv,
    "FULLY_CONNECTED": layers.fully_connected,
    "TRANSPOSE_CONV_2D": layers.transpose_conv,
    "TRANSPOSE_CONV_EX": layers.transpose_conv_without_bias,
    "AVERAGE_POOL_2D": layers.average_pool,
    "BATCH_MATMUL": layers.batch_matmul,
    "EMBEDDING_LOOKUP": layers.embedding_lookup,
    "HASHTABLE_LOOKUP": layers.hashtable_lookup,
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": layers.resize,
    "LSH_PROJECTION": layers.lsh_projection,
    "ADD SUB": mathematics.add,
    "MUL": mathematics.multiply,
    "DIV": mathematics.divide,
    "HARD_SWISH": mathematics.hard_swish,
    "RSQRT": mathematics.rsqrt,
    "CAST": mathematics.cast,
    "QUANTIZE": mathematics.quantize,
    "DEQUANTIZE": mathematics.dequantize,
    "SELECT": mathematics.select,
    "ARGMAX ARGMIN": mathematics.arg_extremum,
    "TOPK_V2": mathematics.top_k,
    "LOCAL_RESPONSE_NORMALIZATION": mathematics.local_response_normalization,
    "EQUAL_EX NOT_EQUAL_EX GREATER_EQUAL_EX LESS_EX": mathematics.untyped,
    "LOGICAL_AND_EX LOGICAL_OR_EX LOGICAL_NOT_EX": mathematics.untyped,
    "TRANSPOSE": movement.transpose,
    "BATCH_TO_SPACE_ND": movement.batch_to_space,
    "STRIDED_SLICE": movement.strided_slice,
    "REVERSE": movement.reverse,
    "PACK": movement.pack,
    "SPLIT_V": movement.split_v,
    "SHAPE": movement.shape,
    "RNN SVDF LSTM INTEGER_SVDF INTEGER_SEQUENCE_LSTM": recurrent.in_place,
    "UNIDIRECTIONAL_SEQUENCE_RNN UNIDIRECTIONAL_SEQUENCE_LSTM": recurrent.in_place,
    "BIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_LSTM": recurrent.in_place,
    "IF": control_flow.if_,
    "WHILE": control_flow.while_,
    "WRAPPING_CAST": beyond_nnapi.wrapping_cast,
    "BITCAST": beyond_nnapi.bitcast,
    "AS_SCALAR": beyond_nnapi.as_scalar,
    "REQUANTIZE": beyond_nnapi.requantize,
    "INTERIOR_PAD": beyond_nnapi.interior_pad,
    "UNIQUE": beyond_nnapi.unique,
    "SEGMENT_REDUCE": beyond_nnapi.segment_reduce,
    "REDUCE_WINDOW": beyond_nnapi.reduce_window,
    "GATHER_SLICES": beyond_nnapi.gather_slices,
    "SCATTER_SLICES": beyond_nnapi.scatter_slices,
    "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL": beyond_nnapi.random_stream,
    "RNG_BIT_GENERATOR": beyond_nnapi.random_bits,
    "DETECTION_POSTPROCESSING": custom.detection_postprocess,
}
_WRITERS = {BY_NAME[name]: writer for names, writer in _NAMED.items() for name in names.split()}


def write_operator(step: PendingStep) -> list[Operand]:
    """Append the operator that LiteRT has for a step, or raise to say why it has none."""
    op, output = step.op, step.output
    span = output.is_quantized and op.output_range
    if span and output.quantization != spanning(output.code, *span).quantization:
        raise BadDataError(f"its output is {output}; LiteRT's spans {span}")
    if getattr(op, "activation", None) and 0 < output.scale < _LEAST_CLAMPED_SCALE:
        raise BadDataError(f"its output is {output}, too fine for LiteRT's activations")
    if isinstance(op, Rearrangement | Reshaping) and not isinstance(op, Joining):
        step = movement.quantized_as_output(step)
    if isinstance(op, Elementwise):
        step = movement.with_rank_of_constants(step)
    writers = (_WRITERS[kind] for kind in type(op).__mro__ if kind in _WRITERS)
    return next(writers, by_row)(step)
