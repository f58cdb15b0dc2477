"""The guard: its checks inside the user's process, in Python and C, and the runner's side of them."""
