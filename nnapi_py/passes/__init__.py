"""Rewrites of a Graph, in place, one a file."""
