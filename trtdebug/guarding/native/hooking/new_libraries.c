#define _GNU_SOURCE
#include "new_libraries.h"
#include "../launching/fault_address.h"
#include "../preloaded.h"
#include "../tensorrt/tensorrt.h"
#include "imports.h"
#include "intercept.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

typedef struct {
    unsigned long long loads; // in the process so far
    long long old_libraries;  // which come first in the loader's list
} Loaded;

static _Atomic unsigned long long loads_seen;
static atomic_bool is_active, has_the_first_dlsym;

// A function that the program, or a tool before us, defines for itself must stay the one that is called.
static void survey(void) {
    if (!is_preloaded())
        return;
    has_the_first_dlsym = early_symbol(RTLD_DEFAULT, "dlsym") == dlsym;
    for (Hook *hook = hooks; hook->name; hook++) {
        void *first = early_symbol(RTLD_DEFAULT, hook->name);
        hook->is_overridden = first && first != early_symbol(RTLD_NEXT, hook->name);
    }
    is_active = true;
}

// The loader gives our dlsym and ioctl to all but the libraries that are opened with RTLD_DEEPBIND.
static void *replacement_for(const struct dl_phdr_info *library, const char *name) {
    if (is_the_driver(library))
        return strcmp(name, "ioctl") == 0 ? watched_ioctl : NULL;
    if (strcmp(name, "dlsym") == 0)
        return has_the_first_dlsym ? dlsym : NULL;
    Hook *hook = hook_named(name);
    if (hook && !*library->dlpi_name)
        hook->is_overridden = false; // what the program seemed to define is only its way to call it
    return !hook ? tensorrt_hook_named(name) : hook->is_overridden ? NULL : hook->ours;
}

static int count(struct dl_phdr_info *library, size_t size, void *given) {
    Loaded *loaded = given;
    loaded->loads = library->dlpi_adds;
    loaded->old_libraries++;
    return !size || loaded->loads == loads_seen;
}

static int redirect(struct dl_phdr_info *library, size_t size, void *given) {
    Loaded *loaded = given;
    if (!size || library->dlpi_adds != loaded->loads)
        return true; // another load has begun, and its libraries may not be linked yet
    if (loaded->old_libraries-- <= 0 && !holds(library, (uintptr_t)redirect))
        redirect_imports(library, replacement_for);
    return false;
}

__attribute__((constructor)) void redirect_new_libraries(void) {
    static atomic_bool is_surveyed;
    if (!atomic_exchange(&is_surveyed, true))
        survey();
    while (is_active) {
        unsigned long long seen = loads_seen;
        Loaded loaded = {0};
        dl_iterate_phdr(count, &loaded);
        if (loaded.loads == loads_seen)
            return;
        loaded.old_libraries -= loaded.loads - seen;
        dladdr(NULL, &(Dl_info){0}); // waits for a load in another thread
        if (!dl_iterate_phdr(redirect, &loaded))
            loads_seen = loaded.loads;
    }
}

// Every program and library calls this, for gprof's sake, once it is linked and before its constructors run.
// A hook on dlopen would come after them, and would change where dlopen searches.
EXPORTED void __gmon_start__(void) {
    redirect_new_libraries();
}
