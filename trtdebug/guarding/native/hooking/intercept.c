#define _GNU_SOURCE
#include "intercept.h"
#include "../messages.h"
#include "../preloaded.h"
#include "new_libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

#if defined(__clang__)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL // only the tests build with another compiler
#endif

typedef void *(*Lookup)(void *, const char *);

static Lookup libcs_dlsym(void) {
    static Lookup _Atomic found;
    return found ? found : (found = (Lookup)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC));
}

static void *quietly(void *found) {
    if (!found)
        dlerror(); // or the program would take our miss for its own
    return found;
}

void *symbol(void *library, const char *name) {
    return quietly(libcs_dlsym()(library, name));
}

bool is_preloaded(void) {
    return symbol(_r_debug.r_map, "trtdebug_start_fences");
}

void *driver_function(const char *name) {
    static void *_Atomic driver; // never closed, so that what we hold of it stays valid
    if (!driver)
        driver = quietly(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
    void *found = driver ? symbol(driver, name) : NULL;
    for (Hook *hook = hooks; hook->name; hook++)
        if (found == hook->ours)
            return hook->real;
    return found;
}

// The driver gives the addresses of its exports, which tells each version and twin from the others.
void hook_found(const char *name, void **found) {
    for (Hook *hook = hooks; hook->name && *found; hook++)
        if ((*found == hook->real || *found == hook->ours) && strncmp(hook->name, name, strlen(name)) == 0) {
            *found = hook->ours;
            return;
        }
    if (strcmp(name, "cuLaunchKernel") == 0) // a driver that only forwards to another
        send_gap("process-unseen", "");
}

typedef struct {
    int skipped;
    char path[4096];
} Nth;

static int copy_path(struct dl_phdr_info *library, size_t size, void *sought) {
    Nth *nth = sought;
    return size && !nth->skipped-- && snprintf(nth->path, sizeof nth->path, "%s", library->dlpi_name) >= 0;
}

void *symbol_anywhere(const char *name, const void *ours) {
    void *found = NULL;
    for (int index = 0; !found || found == ours; index++) {
        Nth nth = {.skipped = index};
        if (!dl_iterate_phdr(copy_path, &nth))
            return NULL;
        void *library = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD); // which the callback may not call
        found = library ? symbol(library, name) : NULL;
        if (library)
            dlclose(library);
    }
    return found;
}

// For a driver or a TensorRT whose start-up code does not call us.
EXPORTED void *dlsym(void *library, const char *name) {
    static Lookup _Atomic next; // which may be another preloaded library's
    if (!next)
        next = (Lookup)libcs_dlsym()(RTLD_NEXT, "dlsym");
    if (library != RTLD_NEXT && library != RTLD_DEFAULT) // sanitizers use those before they have started
        hook_new_libraries();
    // What RTLD_NEXT and RTLD_DEFAULT find depends on the caller, who must stay the program.
    TAIL_CALL return next(library, name);
}
