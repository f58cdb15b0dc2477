"""The survey of a machine's driver, GPUs and software."""
