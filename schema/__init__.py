"""What goes over the wire, and the shape of the graph. Needs msgspec and nothing else."""
