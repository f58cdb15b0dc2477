"""Where each thread of a program is, just before we stop it."""
