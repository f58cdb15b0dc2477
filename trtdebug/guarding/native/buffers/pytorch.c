// PyTorch's pool hides its tensors from the driver. So each block that it hands out gets a fenced twin, which
// the tensor uses instead. The pool goes on as before, and with it statistics, graphs and stream order.
#include "../hooking/libraries.h"
#include "../preloaded.h"
#include "fences.h"

typedef struct { // c10::DataPtr
    Address data;
    void (*deleter)(Address);
    Address deleted;
    int8_t kind, device;
} Pointer;

typedef void (*Call)(void *, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static struct {
    Pointer (*allocate)(void *, size_t);
    void (*record_stream)(void *, const Pointer *, uintptr_t, uintptr_t);
    Call begin_pool, end_pool;
    void (*_Atomic deleter)(Address);
} real;

// A graph's pool must keep its addresses.
static atomic_int private_pools;

static Address block_of(Address twin) {
    Allocation buffer;
    return allocation_holding(twin, &buffer) ? buffer.shelf : 0;
}

static void delete_twin(Address twin) {
    Address block = block_of(twin);
    if (block && free_fenced(twin, block))
        real.deleter(block);
}

static Pointer allocate(void *allocator, size_t size) {
    Pointer block = real.allocate(allocator, size);
    const Context *context = block.data ? context_now() : NULL;
    if (!context || context->device != block.device || block.data != block.deleted || private_pools > 0 ||
        is_any_capturing())
        return block;
    Address twin = allocate_fenced(size, block.data, true);
    if (!twin)
        return block;
    real.deleter = block.deleter;
    return (Pointer){twin, delete_twin, twin, block.kind, block.device};
}

static void record_stream(void *allocator, const Pointer *pointer, uintptr_t stream, uintptr_t more) {
    Address block = pointer->deleter == delete_twin ? block_of(pointer->deleted) : 0;
    real.record_stream(
        allocator, block ? &(Pointer){block, real.deleter, block, pointer->kind, pointer->device} : pointer,
        stream, more);
}

static void begin_pool(void *allocator, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) {
    real.begin_pool(allocator, a, b, c, d, e);
    private_pools++;
}

static void end_pool(void *allocator, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) {
    private_pools -= private_pools > 0;
    real.end_pool(allocator, a, b, c, d, e);
}

// Takes the places of those four functions in the allocator's table, which the caller has found by name.
EXPORTED void trtdebug_fence_pytorch(void **slots[4]) {
    if (real.allocate)
        return;
    real.allocate = *slots[0];
    real.record_stream = *slots[1];
    real.begin_pool = *slots[2];
    real.end_pool = *slots[3];
    if (overwrite(slots[3], end_pool) && overwrite(slots[2], begin_pool) &&
        overwrite(slots[1], record_stream))
        overwrite(slots[0], allocate);
}
