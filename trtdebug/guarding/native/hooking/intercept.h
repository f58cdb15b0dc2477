// Finds functions past the hooks, and gives the hooks to those who ask the driver for its functions.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    void *ours;
    void *_Atomic real;
} Hook;

extern Hook hooks[]; // the driver's; it ends with a null name

// Returns the driver's own export of that name, or null.
void *driver_function(const char *name);

// Replaces a function that cuGetProcAddress found by its hook, if it has one.
void hook_found(const char *name, void **found);

bool is_preloaded(void);

// As dlsym, but past every preloaded one, and with no error left behind.
void *symbol(void *library, const char *name);

// Looks in every loaded library for a symbol that is not `ours`.
void *symbol_anywhere(const char *name, const void *ours);
