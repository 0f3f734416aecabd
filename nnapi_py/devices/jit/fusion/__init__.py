"""Groups the nodes that one kernel can do together, and lowers a graph group by group."""
