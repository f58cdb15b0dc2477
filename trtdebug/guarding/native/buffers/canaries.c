#include "canaries.h"
#include "../process.h"

enum { SMALL_STEP = 512, LARGE_STEP = 2 << 20, LARGE = 1 << 20, BUDGET = 128 << 20 };

static atomic_size_t canary_bytes;

static size_t taken_by_driver(size_t size) {
    return round_up(size, size > LARGE ? LARGE_STEP : SMALL_STEP);
}

size_t reserve_canary(size_t size) {
    if (size > SIZE_MAX / 2)
        return 0;
    size_t spare = taken_by_driver(size) - size, full = LONGEST_CANARY - SMALL_STEP + -size % SMALL_STEP;
    if (spare >= full || (size > LARGE && spare >= SMALL_STEP))
        return spare < full ? spare : full;
    size_t cost = taken_by_driver(size + full) - taken_by_driver(size);
    if ((canary_bytes += cost) <= BUDGET)
        return full;
    canary_bytes -= cost;
    return spare;
}

void return_canary(size_t size, size_t canary) {
    canary_bytes -= taken_by_driver(size + canary) - taken_by_driver(size);
}

// Outside a stream's order it is copied: a memset would wait for the program's kernels to make room.
static Status paint_range(const Allocation *buffer, Address start, size_t size) {
    const Context *context = buffer->context;
    if (!size)
        return SUCCESS;
    return buffer->stream
               ? cuda()->cuMemsetD8Async(start, PATTERN, size, buffer->stream)
               : cuda()->cuMemcpyHtoDAsync_v2(start, context->board->pattern, size, context->stream);
}

bool paint(const Allocation *buffer) {
    int entered = buffer->stream ? 0 : enter_context(buffer->context); // a default stream is the caller's
    bool is_painted =
        !paint_range(buffer, buffer->start - FRONT_CANARY, buffer->mapping ? FRONT_CANARY : 0) &&
        !paint_range(buffer, buffer->start + buffer->size, buffer->canary) &&
        (buffer->stream || catch_up(buffer->context));
    if (!buffer->stream)
        leave_context(entered);
    return is_painted;
}
