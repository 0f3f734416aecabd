"""Optional checks that wrap the C functions. They cost nothing unless they are enabled."""
