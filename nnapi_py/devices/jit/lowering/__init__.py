"""From a graph to steps of kernel calls: what is fused, how it is tiled, who computes what."""
