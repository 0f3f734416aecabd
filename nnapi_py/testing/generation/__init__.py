"""Generates valid models from the operations' declarations.

The modules here only propose shapes, parameters and values, by the roles of the slots. The
declaration and the reference kernel judge each proposal, and a refused one is drawn again.
"""

from nnapi_py.testing.generation.models import Generator
from nnapi_py.testing.generation.variants import Variant, variants

__all__ = ["Generator", "Variant", "variants"]
