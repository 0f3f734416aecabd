"""What an operation says about its method on `nn.Model`, beyond its tensors and its fields."""

from collections.abc import Mapping
from typing import NamedTuple

# In place of a default: the argument has none.
REQUIRED = object()
# In place of a default: the field is not an argument.
HIDDEN = object()


class Method(NamedTuple):
    """The arguments that follow the tensors by position, and defaults by argument."""

    positional: tuple[str, ...]
    defaults: Mapping[str, object]


def arguments(*positional: str, **defaults: object) -> Method:
    """Describe a method. Without `positional`, the fields that have no default are positional.

    Naming `dtype`, `quantization` or `final_states` adds that argument, which describes the
    results. A `quantization` of "same" is the input's, and None makes the caller give one.
    """
    return Method(positional, defaults)
