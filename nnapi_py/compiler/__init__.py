"""From a model to a plan: the pipeline, the schedulers and partitioning."""
