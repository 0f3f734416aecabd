"""The things that run operations: the reference, the JIT, simulated devices and plug-ins."""
