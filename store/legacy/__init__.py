"""Support for users of the FinAgent memory service: adopting its graph, and its pruning tool."""
