"""Runs a small network through PyTorch's NNAPI back end, and compares it with eager PyTorch."""

import ctypes

import torch
from torch.backends._nnapi.prepare import convert_model_to_nnapi

import nnapi_py as nn

ctypes.CDLL(str(nn.library_path()))  # now PyTorch finds libneuralnetworks.so by its name

network = torch.nn.Sequential(
    torch.nn.Conv2d(3, 32, 3), torch.nn.ReLU(), torch.nn.MaxPool2d(2), torch.nn.Conv2d(32, 8, 1)
).eval()
image = torch.rand(1, 3, 64, 64)
through_nnapi = convert_model_to_nnapi(torch.jit.trace(network, image), image)

with torch.no_grad():
    print(f"largest difference: {(through_nnapi(image) - network(image)).abs().max():.1e}")
