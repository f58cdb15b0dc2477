#include "steps.h"
#include "../launching/kernels.h"
#include "../launching/listing.h"
#include "../preloaded.h"
#include "../process.h"
#include "calls.h"
#include "code.h"
#include "stops.h"

#include <stdlib.h>
#include <string.h>

enum { COUNTERS = 1 << 20, ATTRIBUTE_SIZE = 72, MOST_PARAMETER_BYTES = 1 << 15, LAST_LAUNCHES = 32 };
enum { MAJOR = 75, MINOR = 76, COOPERATIVE = 2 };

const char *capture_request;
static _Atomic uint32_t *counters;
static _Thread_local struct {
    uint64_t execute[2];
    Handle stream_to_show_again;
    bool is_refused;
} this_thread;

__attribute__((constructor)) static void read_request(void) {
    const char *given = getenv(CAPTURE_VARIABLE);
    if (given && *given && (counters = calloc(2 * COUNTERS, sizeof *counters)))
        capture_request = strdup(given);
}

// A launch's number differs between runs, since libraries time their kernels. Its number among its like
// holds: among all where threads share out the work, and among its own thread's where each has its own. So it
// has two names. Returns the one that is wanted, if any.
static uint64_t name_step(uint64_t kind, uint64_t names[2]) {
    uint32_t earlier[] = {counters[kind % COUNTERS]++,
                          counters[COUNTERS + mix(kind, (uintptr_t)&this_thread) % COUNTERS]++};
    uint64_t wanted = 0;
    for (int index = 0; index < 2; index++) {
        char word[24];
        names[index] = mix(kind, earlier[index]) >> 16 | 1;
        snprintf(word, sizeof word, " %zu ", (size_t)names[index]);
        if (strstr(capture_request, word) || (!*earlier && strstr(capture_request, " firsts ")))
            wanted = names[index];
    }
    return wanted;
}

static void put_bytes(FILE *file, const void *bytes, size_t size) {
    fputc('"', file);
    for (size_t at = 0; at < size; at++)
        fprintf(file, "%02x", ((const unsigned char *)bytes)[at]);
    fputc('"', file);
}

static void put_parameters(FILE *file, const Kernel *kernel, void **parameters, void **extra) {
    size_t size = 0;
    const char *packed = parameters ? NULL : packed_arguments(extra, &size);
    if (packed && size <= MOST_PARAMETER_BYTES) {
        fputs(",\"packed\":", file);
        put_bytes(file, packed, size);
    } else if (parameters ? kernel->count >= 0 : !kernel->count) {
        fputs(",\"parameters\":[", file);
        for (int index = 0; index < kernel->count; index++) {
            fputs(index ? "," : "", file);
            put_bytes(file, parameters[index], kernel->sizes[index]);
        }
        fputc(']', file);
    }
}

static void put_code(FILE *file, const Code *code) {
    if (code)
        fprintf(file, ",\"code\":[%zu,%zu]", (Address)code->bytes, code->size);
}

static void put_last_launches(FILE *file) {
    uint64_t latest = latest_launch();
    put_launches_given(file, NULL, latest > LAST_LAUNCHES ? latest - LAST_LAUNCHES : 0, latest);
}

void step_to_launch(Launch *launch, Handle function, const LaunchSettings *geometry, void **parameters,
                    void **extra) {
    if (!launch->context || !geometry)
        return;
    uint64_t kind = mix(mix_text(0, launch->kernel), geometry->shared_bytes);
    for (int axis = 0; axis < 3; axis++)
        kind = mix(mix(kind, geometry->grid[axis]), geometry->block[axis]);
    memcpy(launch->steps, this_thread.execute, sizeof this_thread.execute);
    uint64_t wanted = name_step(kind, launch->steps + 2);
    Message message;
    if (!wanted || !begin_message(&message, "launch"))
        return;
    const unsigned *grid = geometry->grid, *block = geometry->block;
    int major = 0, minor = 0;
    cuda()->cuDeviceGetAttribute(&major, MAJOR, launch->context->device);
    cuda()->cuDeviceGetAttribute(&minor, MINOR, launch->context->device);
    fprintf(message.file, ",\"step\":%zu,\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"shared_bytes\":%u",
            (size_t)wanted, grid[0], grid[1], grid[2], block[0], block[1], block[2], geometry->shared_bytes);
    fprintf(message.file, ",\"capability\":[%d,%d],\"attributes\":", major, minor);
    put_bytes(message.file, geometry->attributes, ATTRIBUTE_SIZE * (size_t)geometry->attribute_count);
    put_text(message.file, "kernel", launch->kernel);
    put_parameters(message.file, kernel_of(function), parameters, extra);
    put_textures(message.file);
    put_last_launches(message.file);
    Handle module;
    int entered = enter_context(launch->context);
    put_code(message.file, code_of_kernel(function, launch->kernel, &module));
    leave_context(entered);
    if (stop(&message, launch->stream, module))
        this_thread.stream_to_show_again = launch->stream;
}

const LaunchSettings *as_cooperative(LaunchSettings *geometry) {
    static const uint64_t attribute[ATTRIBUTE_SIZE / sizeof(uint64_t)] = {COOPERATIVE, true};
    geometry->attributes = attribute;
    geometry->attribute_count = 1;
    return geometry;
}

Status step_from_launch(Status status) {
    Handle stream = this_thread.stream_to_show_again;
    Message message;
    this_thread.stream_to_show_again = NULL;
    if (stream && begin_message(&message, "launched"))
        stop(&message, stream, NULL);
    return status;
}

static void show(const Execute *call, uint64_t step) {
    Message message;
    if (!begin_message(&message, "execute"))
        return;
    fprintf(message.file, ",\"step\":%zu", (size_t)step);
    put_last_launches(message.file);
    put_code(message.file, code_of_engine(put_execute(message.file, call), call->release));
    stop(&message, stream_or_default(call), NULL);
}

// The GPU is still alive then, so no second run is needed.
void show_refused(const Execute *call) {
    static atomic_flag is_shown = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_shown))
        show(call, 0);
}

bool step_to_execute(const Execute *call) {
    if (this_thread.is_refused)
        return show_refused(call), this_thread.is_refused = false;
    uint64_t wanted = name_step(1, this_thread.execute);
    if (wanted)
        show(call, wanted);
    return true;
}

void step_from_execute(void) {
    memset(this_thread.execute, 0, sizeof this_thread.execute);
}

// Says whether this thread's next execute call will be shown, and not made.
EXPORTED bool trtdebug_refuse_next_execute(bool wanted) {
    return this_thread.is_refused = wanted && has_engines();
}
