"""Hooks that take each library's buffers from the native guard's fences."""
