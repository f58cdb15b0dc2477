// Gets the hooks called, whether a program links to the driver or looks its functions up.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    void *ours;
    void *_Atomic real;
    _Atomic bool is_overridden; // by a function of the program's own
} Hook;

extern Hook hooks[]; // ends with a null name

// Returns the function that a hook stands in front of, or null if no driver is loaded.
void *real_function(Hook *hook);

// Returns the driver's own export of that name, or null.
void *driver_function(const char *name);

// Replaces a function that cuGetProcAddress found by its hook, if it has one.
void hook_found(const char *name, void **found);

Hook *hook_named(const char *name);

bool is_preloaded(void);

// As dlsym, but past our own, and with no error left behind.
void *symbol(void *library, const char *name);

// The same past every preloaded dlsym, whose library may not have started yet.
void *early_symbol(void *library, const char *name);

// Looks in the library that an address lies in, and in those that it needs. `found_in` is a Dl_info to fill.
void *symbol_beside(const void *address, const char *name, void *found_in);

// Looks in every loaded library for a symbol that is not `ours`.
void *symbol_anywhere(const char *name, const void *ours);

// Changes a pointer in a table that the loader has made read-only.
bool overwrite(void **place, void *value);
