// Notices that a kernel has stopped the GPU, and says what was running and where it went wrong.
#pragma once

#include "../driver.h"

// Takes any call's status, and returns it.
Status noticed(Status status);

bool has_faulted(void);

// A context is gone, so its successor's fault is a new one.
void expect_faults_again(void);
