// The driver puts buffers into blocks of addresses that it gets from mmap. Left alone, those lie among its
// own data and the host's, where a write far past a buffer can land without a fault.
#pragma once

#include <sys/types.h>

// The driver's mmap. It asks for each new block far from everything else.
void *spaced_mmap(void *wanted, size_t size, int rights, int flags, int file, off_t offset);
