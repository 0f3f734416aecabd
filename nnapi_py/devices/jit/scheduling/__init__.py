"""Chooses tiles and weight layouts, and turns stages into calls for each thread."""
