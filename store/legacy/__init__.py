"""For desks that come from the FinAgent memory service: adopting its graph, and its pruning tool."""
