#define _GNU_SOURCE
#include "sites.h"
#include "../hooking/new_libraries.h"
#include "../messages.h"
#include "../process.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { BUCKETS = 1 << 14, MOST_BYTES = 64 << 20 };

_Thread_local const Site *enclosing_site;
static Site *_Atomic buckets[BUCKETS]; // sites are only ever added, so reading takes no lock
static atomic_size_t bytes;

const Site *find_site(uint64_t key) {
    const Site *site = buckets[key % BUCKETS];
    while (site && site->key != key)
        site = site->next;
    return site;
}

bool has_room_for_sites(void) {
    return bytes < MOST_BYTES;
}

const Site *keep_site(Site *site) {
    Site *_Atomic *bucket = &buckets[site->key % BUCKETS];
    bytes += sizeof *site + (site->python ? strlen(site->python) : 0) +
             (site->depth + 2 * site->own_frames) * sizeof *site->calls;
    site->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &site->next, site)) {
    }
    return site;
}

// PyTorch runs backward() on threads of its own, while the caller waits.
static bool is_autograd_thread(void) {
    static _Thread_local int known;
    char name[16] = "";
    if (!known)
        known = prctl(PR_GET_NAME, name) == 0 && strncmp(name, "pt_autograd", 11) == 0 ? 1 : -1;
    return known > 0;
}

const Site *site_here(uint64_t hint) {
    static const Site *_Atomic backward;
    const Site *site = enclosing_site;
    if (site)
        return site;
    if (!python_site(&site))
        return is_autograd_thread() ? backward : native_site(hint);
    if (backward != site && !is_autograd_thread()) // backward() begins with a kernel on the calling thread
        backward = site && site->is_backward ? site : NULL;
    return site;
}

const Site *innermost_site(void) {
    const Site *enclosing = enclosing_site;
    enclosing_site = NULL;
    const Site *site = site_here(0);
    enclosing_site = enclosing;
    return site;
}

typedef struct {
    uintptr_t address, base;
    char *path;
} Search;

static int find_library(struct dl_phdr_info *library, size_t size, void *sought) {
    Search *search = sought;
    if (!size || !holds(library, search->address))
        return false;
    search->base = library->dlpi_addr;
    // With no loader beside it, the process's file is the loader, which was given the program.
    const char *program = getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name;
    search->path = strdup(*library->dlpi_name ? library->dlpi_name : program);
    return true;
}

void put_site(FILE *file, const char *name, const Site *site) {
    fprintf(file, ",\"%s\":[%s", name, site && site->python ? site->python : "");
    int first = 0;
    while (site && first < site->depth && is_in_a_wrapper(site->calls[first] - 1))
        first++;
    for (int index = first; site && index < site->depth; index++) {
        Search search = {.address = site->calls[index] - 1}; // within the call, and so on its line
        char *path =
            dl_iterate_phdr(find_library, &search) && search.path ? realpath(search.path, NULL) : NULL;
        fprintf(file, "%s{\"offset\":%zu", index > first ? "," : "", search.address - search.base);
        put_text(file, "library", path); // none, if it has been unloaded
        fputc('}', file);
        free(path);
        free(search.path);
    }
    fputc(']', file);
}
