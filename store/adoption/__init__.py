"""Taking over a graph that the FinAgent memory service wrote."""
