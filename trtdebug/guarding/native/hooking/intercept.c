#define _GNU_SOURCE
#include "intercept.h"
#include "../preloaded.h"
#include "../tensorrt/tensorrt.h"
#include "new_libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

// The next dlsym may be another preloaded library's, which must keep working.
static Lookup next_dlsym(void) {
    static Lookup _Atomic next;
    if (!next)
        next = (Lookup)libcs_dlsym()(RTLD_NEXT, "dlsym");
    return next;
}

static void *quietly(void *found) {
    if (!found)
        dlerror(); // or the program would take our miss for its own
    return found;
}

void *symbol(void *library, const char *name) {
    return quietly(next_dlsym()(library, name));
}

void *early_symbol(void *library, const char *name) {
    return quietly(libcs_dlsym()(library, name));
}

void *driver_function(const char *name) {
    static void *_Atomic driver; // never closed, so that what we hold of it stays valid
    if (!driver)
        driver = quietly(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
    return driver ? symbol(driver, name) : NULL;
}

// A hook stands in front of one function only. Any other of that name is left alone: it may be a tool's
// wrapper that calls the hook in turn.
static void *adopt(Hook *hook, void *found) {
    void *real = NULL;
    if (found == hook->ours)
        return found;
    return atomic_compare_exchange_strong(&hook->real, &real, found) || real == found ? hook->ours : found;
}

void *real_function(Hook *hook) {
    if (!hook->real) {
        void *exported = driver_function(hook->name), *next = symbol(RTLD_NEXT, hook->name);
        if (next || exported)
            adopt(hook, next ? next : exported);
    }
    return hook->real;
}

// The driver gives the addresses of its exports, which tells each version and twin from the others.
void hook_found(const char *name, void **found) {
    for (Hook *hook = hooks; hook->name && *found; hook++)
        if (strncmp(hook->name, name, strlen(name)) == 0 && *found == driver_function(hook->name)) {
            *found = adopt(hook, *found);
            return;
        }
}

void *symbol_beside(const void *address, const char *name, void *found_in) {
    Dl_info *place = found_in;
    void *library =
        dladdr(address, place) ? quietly(dlopen(place->dli_fname, RTLD_LAZY | RTLD_NOLOAD)) : NULL;
    void *found = library ? symbol(library, name) : NULL;
    if (library)
        dlclose(library);
    return found;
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

__attribute__((no_sanitize("thread"))) bool overwrite(void **place, void *value) {
    uintptr_t page = getpagesize();
    if (mprotect((void *)((uintptr_t)place & -page), page, PROT_READ | PROT_WRITE))
        return false;
    *place = value;
    return true;
}

Hook *hook_named(const char *name) {
    for (Hook *hook = hooks; name[0] == 'c' && name[1] == 'u' && hook->name; hook++)
        if (strcmp(hook->name, name) == 0)
            return hook;
    return NULL;
}

bool is_preloaded(void) {
    return early_symbol(_r_debug.r_map, "trtdebug_start_fences");
}

static bool is_in_the_program(const void *address) {
    struct link_map *library;
    return dladdr1(address, &(Dl_info){0}, (void **)&library, RTLD_DL_LINKMAP) && !library->l_prev;
}

// Returns null where the answer must be the real dlsym's.
__attribute__((noinline)) static void *find_hooked(const void *caller, void *library, const char *name) {
    Hook *hook = hook_named(name);
    // A library that asks for the next function is a wrapper, which a hook has called already.
    if (!(hook || tensorrt_hook_named(name)) || (library == RTLD_NEXT && !is_in_the_program(caller)))
        return NULL;
    void *found = symbol(library, name);
    if (!found && library == RTLD_DEFAULT)
        found = symbol_beside(caller, name, &(Dl_info){0});
    if (!found || is_in_the_program(found))
        return NULL;
    return !hook ? hook_tensorrt_export(name, found) : driver_function(name) ? adopt(hook, found) : found;
}

EXPORTED void *dlsym(void *library, const char *name) {
    if (library != RTLD_NEXT && library != RTLD_DEFAULT)
        redirect_new_libraries(); // for one without the usual start-up code
    void *hooked = find_hooked(__builtin_return_address(0), library, name);
    if (hooked)
        return hooked;
    // What RTLD_NEXT and RTLD_DEFAULT find depends on the caller, who must stay the program.
    TAIL_CALL return next_dlsym()(library, name);
}
