"""NNAPI's objects, with Android's states and result codes."""
