#define _GNU_SOURCE
#include "spacing.h"
#include "../process.h"
#include "fences.h"

#include <sys/mman.h>

// Between AddressSanitizer's tables and the fenced buffers.
#define FIRST_SPACED ((Address)0x11001A << 24)
// Once this is used up, a loop that allocates gets its old addresses again, and with them its fast paths.
#define SPACED_SPAN ((Address)1 << 40)

// The kernel takes the address only as a wish, so nothing that is there can be lost.
void *spaced_mmap(void *wanted, size_t size, int rights, int flags, int file, off_t offset) {
    static _Atomic Address used;
    bool is_a_block = !wanted && rights == PROT_NONE && flags & MAP_ANONYMOUS && !(flags & MAP_FIXED);
    if (is_a_block && size < SPACED_SPAN / 8 && mode() != COPIES_ONLY) {
        Address place = atomic_fetch_add(&used, round_up(size + FENCE, FENCE));
        wanted = place < SPACED_SPAN ? (void *)(FIRST_SPACED + place) : NULL;
    }
    return mmap(wanted, size, rights, flags, file, offset);
}
