"""Bounds on what a model may ask for, well above real use. Past them it is refused."""

MAX_OPERANDS = 4_000_000
MAX_OPERATIONS = 1_000_000
MAX_RANK = 32
MAX_TENSOR_BYTES = 2**32 - 1  # Android's own
MAX_NESTING = 64  # of IF and WHILE
MAX_THREADS = 256

DEFAULT_LOOP_TIMEOUT_NS = 2_000_000_000
MAX_LOOP_TIMEOUT_NS = 15_000_000_000
