"""What can be seen of this machine and its files."""
