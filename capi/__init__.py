"""The C side of the library, and what builds it. Not installed."""
