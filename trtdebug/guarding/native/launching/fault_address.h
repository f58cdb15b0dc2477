// CUDA does not say which address was illegal, but NVIDIA's kernel module tells a process its own.
#pragma once

#include "../driver.h"

typedef struct {
    Address address; // of a page of 4 KiB
    bool is_write;
    bool is_answered; // with no address, the fault was then no page fault
} FaultAddress;

// False with any other kernel module, such as Jetson's or WSL's.
bool read_fault_address(FaultAddress *fault);

int watched_ioctl(int file, unsigned long request, void *argument);
