"""TensorFlow Lite's flatbuffer, and Circle, its dialect: `reader` reads, `subgraphs` translates."""
