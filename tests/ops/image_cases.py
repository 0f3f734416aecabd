"""Random cases of the operations on images, for the test of their decompositions."""

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.core.shapes import from_nhwc
from nnapi_py.ops.window import Edges, Size
from tests.ops.decomposition_cases import FLOATS, REALS, pick, some_tensor
from tests.support import tensor


def _image(rng, dtypes, batch=2, depth=4):
    layout = pick(rng, *Layout)
    return layout, some_tensor(rng, from_nhwc((batch, 6, 8, depth), layout), pick(rng, *dtypes), 1)


def _window(rng):
    edges = Edges(*rng.integers(0, 3, 4).tolist())
    return {
        "padding": pick(rng, edges, edges, Edges(1, 1, 1, 1), Edges(0, 0, 0, 0), PaddingCode.SAME),
        "stride": pick(rng, Size(1, 1), Size(2, 1), Size(3, 2)),
        "activation": pick(rng, *FuseCode),
    }


def plain(dtypes=REALS, batch=2, **fields):
    def case(rng, kind):
        layout, x = _image(rng, dtypes, batch)
        return kind(layout=layout, **fields), [x], None

    return case


def pool(dtypes=REALS, **choices):
    def case(rng, kind):
        layout, x = _image(rng, dtypes)
        fields = {name: pick(rng, *each) for name, each in choices.items()}
        return kind(layout=layout, size=Size(3, 3), **_window(rng), **fields), [x], None

    return case


def convolution(filter_shape, **fields):
    def case(rng, kind):
        (layout, x), window = _image(rng, REALS), _window(rng)
        weights = some_tensor(rng, filter_shape, x.data.dtype.name, 0.2)
        bias = some_tensor(rng, (4,), "int32" if x.type.is_quantized else x.data.dtype.name)
        if kind.name == "TRANSPOSE_CONV_2D":
            window["padding"] = Edges(*rng.integers([0, -3, 0, -3], 3).tolist())
        return kind(layout=layout, **window, **fields), [x, weights, bias], [x.type]

    return case


def regions(**choices):
    def case(rng, kind):
        layout, x = _image(rng, ("float32",))
        corners = np.sort(rng.uniform(0, 12, (3, 2, 2)), axis=1).reshape(3, 4)
        fields = {name: pick(rng, *each) for name, each in choices.items()}
        grid = {"output_height": 2, "output_width": 3, "height_stride": 2.0, "width_stride": 1.5}
        inputs = [x, tensor(corners, "float32"), tensor(rng.integers(0, 2, 3), "int32")]
        return kind(layout=layout, **grid, **fields), inputs, None

    return case


IMAGE_CASES = {
    "CONV_2D": convolution((4, 3, 3, 4), dilation=Size(1, 2)),
    "DEPTHWISE_CONV_2D": convolution((1, 3, 3, 4)),
    "GROUPED_CONV_2D": convolution((4, 3, 3, 2), groups=2),
    "TRANSPOSE_CONV_2D": convolution((4, 3, 3, 4)),
    "AVERAGE_POOL_2D": pool(count_padding=(False, False, True)),
    "MAX_POOL_2D": pool(),
    "L2_POOL_2D": pool(FLOATS),
    "INSTANCE_NORMALIZATION": plain(FLOATS, gamma=1.5, beta=-0.5, epsilon=0.125),
    "SPACE_TO_DEPTH": plain(block_size=2),
    "DEPTH_TO_SPACE": plain(block_size=2),
    "SPACE_TO_BATCH_ND": plain(block_shape=(2, 3), paddings=((0, 0), (1, 0))),
    "BATCH_TO_SPACE_ND": plain(batch=6, block_shape=(2, 3)),
    "ROI_ALIGN": regions(height_samples=(0, 2), width_samples=(0, 1)),
    "ROI_POOLING": regions(),
}
