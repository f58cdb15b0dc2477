// The last look at a context: before the program destroys it, and when the process exits.
#pragma once

#include "driver.h"

void watch_for_the_end(void);

// Comes before a call that may destroy a context. `is_final` says that it surely will.
void closing_contexts(bool is_final);

// Takes that call's status, and returns it.
Status closed_contexts(Status status);
