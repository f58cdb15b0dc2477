// A known pattern after each buffer shows a write past its end.
#pragma once

#include "allocations.h"

// Returns how many bytes to ask for beyond `size`, and takes their cost from the budget.
size_t reserve_canary(size_t size);
void return_canary(size_t size, size_t canary);

// On the buffer's stream if it has one. Says whether the pattern will be there before any kernel.
bool paint(const Allocation *buffer);
