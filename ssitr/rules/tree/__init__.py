"""Policy trees: the exact search, the look-ahead search, and the tree itself."""
