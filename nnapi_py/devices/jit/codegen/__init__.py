"""From typed vector operations to machine code. Only this package knows about LLVM."""
