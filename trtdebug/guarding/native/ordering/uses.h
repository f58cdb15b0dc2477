// Finds two uses of one buffer, on two streams, with nothing that orders them. Two kernels are never
// compared: which bytes a kernel reads or writes is not known, and libraries run them side by side on
// purpose.
#pragma once

#include "../launching/launches.h"

typedef struct {
    const char *kind; // one of Use's, in observations.py
    const char *name; // of the call, the tensor or the kernel
    Address start;
    size_t size;
    bool writes;
    const Site *site;
    const void *caller; // of the driver, if that may be a library with an order of its own
    Moment moment;
} Use;

static inline bool overlap(const Use *use, Address start, size_t size) {
    return size && (use->start - start < size || start - use->start < use->size);
}

// Stream order is checked only under `trtdebug run`, where the hooks have seen every wait.
bool checks_order(void);

// Compares the uses of one call with those that may still be under way, and adds them.
void add_uses(Handle stream, Use *uses, int count);

// The same for a launch, which has its moment already.
void compare_launch(const Launch *launch, const Stream *stream);
bool has_unordered_uses(const Stream *stream); // with the lock held; if not, there is nothing to compare

// With the lock held. Tells whether a copy that may still be under way writes where this one reads.
bool is_being_written(const Use *read);

// Forgets the uses of memory that is being freed, since its addresses will be another buffer's.
void drop_uses(Address start, size_t size);

// Says so, at most 64 times. `has_other_users`: something other than the kernel among the two may have
// written the buffer.
void report_race(const Use *first, const Use *second, bool has_other_users);
