"""Turns IF and WHILE into Branch and Loop, and gives fixed shapes to a loop's tensors."""
