#define _GNU_SOURCE
#include "spacing.h"
#include "../process.h"
#include "fences.h"

#include <sys/mman.h>
#include <unistd.h>

// The slots lie between AddressSanitizer's tables and the fenced buffers.
#define FIRST_SLOT ((Address)0x11001A << 24)
#define SLOT ((Address)32 << 30)

enum { SLOTS = 400, SHIFTS = 1024, SLOTS_TRIED_AGAIN = 16 };

// Processes differ, as they do alone, so that one's pointer is not valid in another by luck.
static void *start_of(int slot) {
    return (void *)(FIRST_SLOT + (Address)(getpid() % SHIFTS) * FENCE + slot * SLOT);
}

static bool can_have_slots(void) {
    static atomic_int known;
    if (!known) { // a kernel with fewer address bits ignores the wish, as ThreadSanitizer does
        void *given = mmap(start_of(SLOTS), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        known = given == start_of(SLOTS) ? 1 : -1;
        if (given != MAP_FAILED)
            munmap(given, 1);
    }
    return known > 0;
}

// The kernel takes an address only as a wish, so nothing that is there can be lost. The latest slots are
// tried first, so that a loop gets its old addresses again, as it does alone.
void *spaced_mmap(void *wanted, size_t size, int rights, int flags, int file, off_t offset) {
    static atomic_int used;
    bool is_a_block = !wanted && rights == PROT_NONE && flags & MAP_ANONYMOUS && !(flags & MAP_FIXED);
    bool is_spaced = is_a_block && size <= SLOT / 2 && mode() != COPIES_ONLY && can_have_slots();
    for (int slot = used > SLOTS_TRIED_AGAIN ? used - SLOTS_TRIED_AGAIN : 0; is_spaced && slot < SLOTS;
         slot++) {
        void *given = mmap(start_of(slot), size, rights, flags, file, offset);
        if (given == start_of(slot) && slot >= used)
            used = slot + 1;
        if (given == start_of(slot) || given == MAP_FAILED)
            return given;
        munmap(given, size);
    }
    return mmap(wanted, size, rights, flags, file, offset);
}
