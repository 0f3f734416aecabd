"""Gives each device its own copy of a constant for each layout in which it reads it."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from nnapi_py.ir.graph import Graph, Value


def insert_constants(graph: Graph) -> None:
    """A change of layout leaves a strided view at each use. Those that are alike share a copy.

    Other constants are shared by all devices, which only read them.
    """
    copies: dict[Hashable, Value] = {}
    # An address identifies a view only for as long as the view lives.
    views = []
    for node in graph.nodes:
        for position, value in enumerate(node.inputs):
            if value is None or (view := value.data) is None or view.flags.c_contiguous:
                continue
            views.append(view)
            key = node.device, value.type, view.ctypes.data, view.strides
            if key not in copies:
                copies[key] = replace(value, data=np.ascontiguousarray(view))
            node.inputs[position] = copies[key]
