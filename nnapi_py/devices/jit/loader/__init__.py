"""Caches, links and runs machine code. Nothing here needs LLVM while the cache has the code."""
