// Gets in front of TensorRT's execute calls: from a new runtime to its engines, and on to their contexts.
#pragma once

// Returns what a library that links to `name` should call instead, or null.
void *tensorrt_hook_named(const char *name);

// Returns what a program that looks up `name` in a library should get instead of `found`.
void *hook_tensorrt_export(const char *name, void *found);
