// Some work only makes a finding earlier or more exact. It gets a head start, then a small share of the time.
#pragma once

#include "../process.h"

enum { HEAD_START = 15000000 }; // nanoseconds

static inline uint64_t one_part_in(void) {
    return mode() == FENCING ? 100 : 300;
}

typedef _Atomic uint64_t Allowance; // the moment up to which it is spent

static inline bool has_time(Allowance *allowance) {
    uint64_t now = nanoseconds(), earliest = now - (uint64_t)HEAD_START * one_part_in();
    if ((int64_t)(*allowance - earliest) < 0 || !*allowance)
        *allowance = earliest;
    return (int64_t)(now - *allowance) > 0;
}

static inline void spend(Allowance *allowance, uint64_t time) {
    *allowance += time * one_part_in();
}
