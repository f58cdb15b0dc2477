#include "kernels.h"
#include "../hooking/intercept.h"
#include "../process.h"
#include "routines.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1 << 12, MOST_PARAMETERS = 1024, MOST_KERNELS = 1 << 20 };

static Kernel *_Atomic buckets[BUCKETS]; // a kernel is never freed, so reading takes no lock
static atomic_uint era;

static Kernel *_Atomic *bucket_of(Handle handle) {
    return &buckets[mix(0, (uintptr_t)handle) % BUCKETS];
}

static const Kernel *add(Handle handle, const char *name, int count, const uint32_t *sizes) {
    static const Kernel unknown = {.name = "", .count = -1};
    static atomic_size_t made;
    size_t bytes = count > 0 ? count * sizeof *sizes : 0;
    Kernel *kernel = made++ < MOST_KERNELS ? malloc(sizeof *kernel + bytes) : NULL;
    if (!kernel)
        return &unknown;
    *kernel =
        (Kernel){*bucket_of(handle), handle, era, kept(name ? name : ""), name && is_dense(name), count};
    memcpy(kernel->sizes, sizes, bytes);
    while (!atomic_compare_exchange_weak(bucket_of(handle), &kernel->next, kernel)) {
    }
    return kernel;
}

const Kernel *kernel_of(Handle handle) {
    for (const Kernel *kernel = *bucket_of(handle); kernel && kernel->era == era; kernel = kernel->next)
        if (kernel->handle == handle)
            return kernel;
    // A launch takes a function of one context, or a kernel of all.
    const char *name = NULL;
    bool is_for_all = cuda()->cuFuncGetName(&name, handle) && !cuda()->cuKernelGetName(&name, handle);
    Status (*parameter)(Handle, size_t, size_t *, size_t *) =
        is_for_all ? cuda()->cuKernelGetParamInfo : cuda()->cuFuncGetParamInfo;
    uint32_t sizes[MOST_PARAMETERS];
    int count = 0;
    Status status = SUCCESS;
    for (size_t offset, size;
         count < MOST_PARAMETERS && !(status = parameter(handle, count, &offset, &size));)
        sizes[count++] = size;
    return add(handle, name, count || status == INVALID_VALUE ? count : -1, sizes);
}

static bool can_ask_for_names(void) {
    static atomic_int known;
    if (!known)
        known = driver_function("cuFuncGetName") ? 1 : -1;
    return known > 0;
}

void name_kernel(Handle handle, const char *name) {
    if (mode() != COPIES_ONLY && !can_ask_for_names())
        add(handle, name, -1, &(uint32_t){0});
}

void name_like(Handle handle, Handle other) {
    if (!can_ask_for_names())
        name_kernel(handle, kernel_of(other)->name);
}

void forget_kernels(void) {
    era += can_ask_for_names();
}

const char *packed_arguments(void **extra, size_t *size) {
    enum { BYTES = 1, SIZE = 2 };
    const char *bytes = NULL;
    for (; extra && *extra; extra += 2)
        if (*extra == (void *)BYTES)
            bytes = extra[1];
        else if (*extra == (void *)SIZE)
            *size = *(size_t *)extra[1];
    return bytes;
}
