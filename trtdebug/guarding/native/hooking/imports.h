// What a loaded library takes from others, as its dynamic section lists it.
#pragma once

#include <link.h>
#include <stdbool.h>

typedef void *Replacement(const struct dl_phdr_info *library, const char *name); // null for none

// A reference that the loader left null stays null.
void redirect_imports(const struct dl_phdr_info *library, Replacement *replacement_for);

bool holds(const struct dl_phdr_info *library, uintptr_t address);

bool is_the_driver(const struct dl_phdr_info *library);
