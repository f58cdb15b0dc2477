#define _GNU_SOURCE
#include "memory.h"
#include "canaries.h"
#include "fences.h"
#include "messages.h"
#include "process.h"

#include <dlfcn.h>

enum { POOL_SEGMENT = 2 << 20 };

static Status ask_driver(MemoryCall call, Address *made, size_t size) {
    if (call.pool)
        return ((Status (*)(Address *, size_t, Handle, Handle))call.real)(made, size, call.pool, call.stream);
    if (call.stream)
        return ((Status (*)(Address *, size_t, Handle))call.real)(made, size, call.stream);
    return ((Status (*)(Address *, size_t))call.real)(made, size);
}

// A canary after a segment of PyTorch's pool would cost 2 MiB, and lie behind no tensor in particular.
static bool is_pytorchs_segment(size_t size, const Site *site) {
    static atomic_bool is_loaded;
    if (size % POOL_SEGMENT || (site && site->is_checked))
        return false;
    if (!is_loaded && !(is_loaded = dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD)))
        dlerror();
    return is_loaded;
}

static bool is_the_usual_pool(Handle pool, const Context *context) {
    Handle usual = NULL;
    return !pool || (!cuda()->cuDeviceGetMemPool(&usual, context->device) && pool == usual);
}

Status allocate(MemoryCall call, Address *made, size_t size) {
    Allocation buffer = {.size = size, .stream = call.stream, .context = context_now(), .made = site_here(0)};
    bool is_plain = !buffer.context || !made || !size || (call.stream && is_capturing(call.stream)) ||
                    is_pytorchs_segment(size, buffer.made);
    if (!is_plain && mode() == FENCING && is_the_usual_pool(call.pool, buffer.context) &&
        (*made = allocate_fenced(size, call.stream ? shelf_of_stream(call.stream) : AFTER_A_WAIT, false)))
        return SUCCESS;
    size_t canary = is_plain ? 0 : reserve_canary(size);
    Status status = ask_driver(call, made, size + canary);
    if (status != SUCCESS)
        return_canary(size, canary);
    if (status == OUT_OF_MEMORY && (empty_shelves() || canary))
        status = ask_driver(call, made, size + (canary = 0));
    if (status != SUCCESS)
        return status;
    buffer.start = *made;
    buffer.canary = canary;
    buffer.is_damaged = canary && !paint(&buffer); // then it is never probed
    tally.without_canary += !is_plain && (!canary || buffer.is_damaged);
    remember(&buffer);
    return SUCCESS;
}

void allocated(Address start, size_t size, bool is_pinned) {
    remember(&(Allocation){.start = start,
                           .size = size,
                           .is_pinned = is_pinned,
                           .context = context_now(),
                           .made = site_here(0)});
}

void releasing(Address start) {
    forget(start, site_here(0), &(Allocation){0});
}

static void report_second_free(Address start) {
    Allocation buffer;
    Message message;
    if ((allocation_holding(start, &buffer) || freed_allocation_holding(start, &buffer)) && buffer.is_freed &&
        buffer.start == start && begin_message(&message, "freed-twice")) {
        fputs(",\"buffer\":", message.file);
        put_allocation(message.file, &buffer, start, 0);
        put_site(message.file, "stack", site_here(0));
        send_message(&message);
    }
}

// It is forgotten first: afterwards, another thread may have been given the address.
Status release(MemoryCall call, Address start) {
    Allocation buffer;
    bool is_known = allocation_holding(start, &buffer) && buffer.start == start;
    if (is_known && buffer.mapping) {
        if (!call.stream && mode() != COPIES_ONLY)
            wait_for_all(buffer.context);
        if (free_fenced(start, call.stream ? shelf_of_stream(call.stream) : AFTER_A_WAIT))
            return SUCCESS;
    } else if (is_known && forget(start, site_here(0), &buffer) && buffer.canary) {
        return_canary(buffer.size, buffer.canary);
        // cuMemFree waits for the GPU anyway.
        let_probes_pass();
        if (mode() != COPIES_ONLY &&
            (call.stream ? !is_capturing(call.stream) : wait_for_all(buffer.context)))
            probe_last(&buffer, call.stream);
    }
    Status status = call.stream ? ((Status (*)(Address, Handle))call.real)(start, call.stream)
                                : ((Status (*)(Address))call.real)(start);
    if (status == INVALID_VALUE)
        report_second_free(start);
    return status;
}

void correct_range(Address address, Address *start, size_t *size) {
    Allocation buffer;
    if (!allocation_holding(address, &buffer) || !(buffer.canary || buffer.mapping))
        return;
    if (start && buffer.mapping)
        *start = buffer.start;
    if (size && (buffer.mapping || *size == buffer.size + buffer.canary))
        *size = buffer.size;
}

void correct_attributes(Address address, unsigned count, const int *asked, void *const *answers) {
    for (unsigned index = 0; index < count; index++)
        if (asked[index] == REGION_START)
            correct_range(address, answers[index], NULL);
        else if (asked[index] == REGION_SIZE)
            correct_range(address, NULL, answers[index]);
}

void exporting(Address address) {
    Allocation buffer;
    if (allocation_holding(address, &buffer) && buffer.mapping)
        send_gap("no-ipc", "");
}
