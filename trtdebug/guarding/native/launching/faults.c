#include "faults.h"
#include "../messages.h"
#include "../process.h"
#include "fault_address.h"
#include "listing.h"

enum { TIMED_OUT = 702, ASSERTED = 710, FIRST_EXCEPTION = 714, LAST_EXCEPTION = 719, PAGE = 4096 };

static atomic_bool is_reported;

bool has_faulted(void) {
    return is_reported;
}

#define INDEX_REACH ((Address)16 << 32) // of a 32-bit index of 16-byte elements

void expect_faults_again(void) {
    is_reported = false;
}

// The address is only its page's, so a buffer that starts within the page counts as holding it.
static bool find_near(Address address, Allocation *near) {
    Allocation freed;
    bool is_found = allocation_at_or_below(address + PAGE - 1, near);
    if (is_found && near->start + near->size > address)
        return true;
    for (Address step = 0; step < PAGE; step += FRONT_CANARY)
        if (freed_allocation_holding(address + step, &freed))
            return *near = freed, true;
    return is_found && address - (near->start + near->size) < INDEX_REACH;
}

static void report(Status status) {
    Message message;
    Allocation near;
    FaultAddress fault = {0};
    bool has_address = status == ILLEGAL_ADDRESS && read_fault_address(&fault);
    bool has_near = has_address && find_near(fault.address, &near);
    if (!begin_message(&message, "fault"))
        return;
    fprintf(message.file, ",\"status\":%d,\"is_answered\":%d", status, fault.is_answered);
    if (has_address) {
        fprintf(message.file, ",\"is_write\":%d,\"page\":", fault.is_write);
        put_buffer(message.file, fault.address, 0);
    }
    if (has_near) {
        fputs(",\"near\":", message.file);
        put_allocation(message.file, &near, near.start, 0);
    }
    put_unfinished_launches(message.file, has_near ? &near : NULL);
    put_site(message.file, "stack", site_here(0));
    send_message(&message);
}

Status noticed(Status status) {
    bool stops_the_gpu = status == ILLEGAL_ADDRESS || status == TIMED_OUT || status == ASSERTED ||
                         (status >= FIRST_EXCEPTION && status <= LAST_EXCEPTION);
    if (stops_the_gpu && mode() != COPIES_ONLY && !atomic_exchange(&is_reported, true))
        report(status);
    return status;
}
