// A kernel's name and the sizes of its parameters. The driver is asked once for each.
#pragma once

#include "../driver.h"

#include <stdbool.h>

typedef struct Kernel {
    struct Kernel *next;
    Handle handle;
    unsigned era;
    const char *name;
    bool is_dense;
    int count; // -1 if the driver is too old to tell
    uint32_t sizes[];
} Kernel;

const Kernel *kernel_of(Handle handle);

// Drivers before CUDA 12.3 cannot be asked for a name, so it is noted when the program looks the kernel up.
void name_kernel(Handle handle, const char *name);
void name_like(Handle handle, Handle other);

// Once code is unloaded, its handles are used again.
void forget_kernels(void);

// A launch may give all its arguments as one block, in its list of extras. Returns that block, or null.
const char *packed_arguments(void **extra, size_t *size);
