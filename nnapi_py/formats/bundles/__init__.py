"""Archives and folders that hold models."""
