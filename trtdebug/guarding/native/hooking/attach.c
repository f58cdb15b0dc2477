// Gets the hooks into a process that was not started with them, for `trtdebug.guard(fences=True)`.
#define _GNU_SOURCE
#include "../launching/fault_address.h"
#include "../preloaded.h"
#include "../process.h"
#include "imports.h"
#include "intercept.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef struct {
    Address lowest, highest; // of the driver's hooked functions
    Address ours;
} Span;

// What a library looks up from now on.
static void *replacement_for(const struct dl_phdr_info *library, const char *name) {
    if (is_the_driver(library))
        return strcmp(name, "ioctl") == 0 ? watched_ioctl : NULL;
    const Hook *hook = hook_named(name);
    return hook && hook->real ? hook->ours : strcmp(name, "dlsym") == 0 ? (void *)dlsym : NULL;
}

// What it has looked up already.
__attribute__((no_sanitize("address", "thread"))) static void redirect_pointers(void **word, void **end,
                                                                                const Span *span) {
    for (; word < end; word++)
        if ((Address)*word - span->lowest <= span->highest - span->lowest)
            for (const Hook *hook = hooks; hook->name; hook++)
                if (*word == hook->real)
                    overwrite(word, hook->ours);
}

static int redirect(struct dl_phdr_info *library, size_t size, void *given) {
    const Span *span = given;
    Address base = library->dlpi_addr;
    const ElfW(Phdr) *first = library->dlpi_phdr, *end = first + library->dlpi_phnum;
    if (size && holds(library, span->ours))
        return 0;
    redirect_imports(library, replacement_for);
    for (const ElfW(Phdr) *part = first; part < end; part++) {
        Address start = base + part->p_vaddr;
        if (part->p_type == PT_LOAD && part->p_flags & PF_W && !is_the_driver(library) && span->highest)
            redirect_pointers((void **)round_up(start, sizeof start), (void **)(start + part->p_memsz) - 1,
                              span);
    }
    return 0;
}

// Call it again once more libraries have loaded.
EXPORTED void trtdebug_start_fences(void) {
    set_mode(FENCING);
    if (is_preloaded())
        return;
    Span span = {UINTPTR_MAX, 0, (Address)redirect};
    for (Hook *hook = hooks; hook->name; hook++) {
        Address real = (Address)real_function(hook);
        span.lowest = real && real < span.lowest ? real : span.lowest;
        span.highest = real > span.highest ? real : span.highest;
    }
    dl_iterate_phdr(redirect, &span);
}
