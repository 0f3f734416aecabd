"""The device's whole test suite: `pytest --nnapi-device example-nchw`."""

import numpy as np

import nnapi_py as nn
from nnapi_py.devices.base import Device
from nnapi_py.testing import assert_close, assert_conforms


def test_generated_models(nnapi_device: Device) -> None:
    assert_conforms(nnapi_device, cases=200, operations=["CONV_2D", "RELU", "RELU1", "RELU6"])


def test_a_blur(nnapi_device: Device) -> None:
    model = nn.Model()
    model.output(model.conv_2d(model.input([1, 2, 2, 1]), np.full((1, 2, 2, 1), 0.25)))
    (blurred,) = model.compile(nnapi_device).run([[[[1], [2]], [[3], [6]]]])
    assert_close(blurred, [[[[3]]]])
