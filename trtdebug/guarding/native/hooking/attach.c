// Gets the hooks into a process that was not started with them, for `trtdebug.guard(fences=True)`.
#define _GNU_SOURCE
#include "../preloaded.h"
#include "../process.h"
#include "intercept.h"
#include "new_libraries.h"

#include <dlfcn.h>

// What a library has looked up already.
__attribute__((no_sanitize("address", "thread"))) static void redirect_pointers(void **word, void **end) {
    for (void *ours; word < end; word++)
        if ((ours = hook_before(*word)))
            overwrite(word, ours);
}

static int redirect(struct dl_phdr_info *library, size_t size, __attribute__((unused)) void *given) {
    if (!size || is_the_driver(library) || holds(library, (uintptr_t)redirect))
        return 0;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        uintptr_t start = library->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && part->p_flags & PF_W)
            redirect_pointers((void **)round_up(start, sizeof start), (void **)(start + part->p_memsz) - 1);
    }
    return 0;
}

EXPORTED void trtdebug_start_fences(void) {
    set_mode(FENCING);
    if (is_preloaded() || !dlopen("libcuda.so.1", RTLD_LAZY))
        return;
    hook_new_libraries();
    dl_iterate_phdr(redirect, NULL);
}
