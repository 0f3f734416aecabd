"""Runs a compiled model: the plan, its steps, the executors and the observers."""
