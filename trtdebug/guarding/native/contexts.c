#include "contexts.h"
#include "launching/faults.h"
#include "lifetime.h"
#include "messages.h"
#include "process.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PORTABLE_AND_MAPPED = 3, NON_BLOCKING = 1, HIGHEST_PRIORITY = -100, RELAXED_CAPTURE = 2 };
enum { MOST_GREEN_CONTEXTS = 256 };
enum { PATIENCE = 200000000 }; // nanoseconds

Context *_Atomic contexts;
static atomic_int captures, waits;
static struct {
    Handle _Atomic green, handle, primary;
} green_contexts[MOST_GREEN_CONTEXTS];

void count_captures(int change) {
    captures += change;
    // The driver looks for captures as a wait begins, so one of ours that has just begun must get past that.
    for (uint64_t began = nanoseconds(); change > 0 && waits && nanoseconds() - began < PATIENCE;)
        sched_yield();
}

bool is_any_capturing(void) {
    return captures > 0;
}

bool is_capturing(Handle stream) {
    int state = 0;
    return is_any_capturing() && stream != LEGACY_STREAM &&
           (cuda()->cuStreamIsCapturing(stream, &state) != SUCCESS || state);
}

static int exchange_capture_mode(int wanted) {
    cuda()->cuThreadExchangeStreamCaptureMode(&wanted);
    return wanted;
}

int enter_context(Context *context) {
    cuda()->cuCtxPushCurrent_v2(context->handle);
    return exchange_capture_mode(RELAXED_CAPTURE);
}

void leave_context(int entered) {
    exchange_capture_mode(entered);
    cuda()->cuCtxPopCurrent_v2(&(Handle){NULL});
}

Status mark(Context *context, Handle stream, _Atomic uint32_t *slot, uint32_t number) {
    Address on_gpu = context->board_on_gpu + ((Address)slot - (Address)context->board);
    return cuda()->cuStreamWriteValue32_v2(stream, on_gpu, number, 0);
}

bool catch_up(Context *context) {
    _Atomic uint32_t *reached = &context->board->caught_up;
    static atomic_bool is_stuck;
    if (is_stuck && *reached != context->awaited && cuda()->cuStreamQuery(context->stream) == NOT_READY)
        return false;
    uint32_t number = ++context->awaited;
    Status status = mark(context, context->stream, reached, number);
    for (uint64_t began = nanoseconds(); status == SUCCESS; sched_yield()) {
        status = cuda()->cuStreamQuery(context->stream);
        if (status != NOT_READY || (is_stuck = nanoseconds() - began > PATIENCE))
            break;
        status = SUCCESS;
    }
    return noticed(status) == SUCCESS;
}

bool wait_for_all(Context *context) {
    waits++;
    Status status = NOT_READY;
    if (!is_any_capturing() && context->handle) {
        int entered = enter_context(context);
        status = cuda()->cuCtxSynchronize();
        leave_context(entered);
    }
    waits--;
    return noticed(status) == SUCCESS;
}

// The driver forgets pinned memory with its context.
bool still_exists(const Context *context) {
    return context->board && region_at((Address)context->board).kind;
}

static void unequip(Context *context, Board *board) {
    if (context->stream)
        cuda()->cuStreamDestroy_v2(context->stream);
    cuda()->cuMemHostUnregister(board);
    munmap(board, sizeof *board);
    context->board = NULL;
}

static void equip(Context *context) {
    Board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        return;
    context->board = board;
    memset(board->pattern, PATTERN, sizeof board->pattern);
    if (cuda()->cuCtxGetDevice(&context->device) ||
        cuda()->cuMemHostRegister_v2(board, sizeof *board, PORTABLE_AND_MAPPED) ||
        cuda()->cuMemHostGetDevicePointer_v2(&context->board_on_gpu, board, 0) ||
        cuda()->cuStreamCreateWithPriority(&context->stream, NON_BLOCKING, HIGHEST_PRIORITY) ||
        mark(context, context->stream, &board->caught_up, 0))
        unequip(context, board);
}

static Context *known(Handle handle) {
    Context *context = contexts;
    while (context && context->handle != handle)
        context = context->next;
    return context;
}

static Context *add(Handle handle) {
    Context *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    made->handle = handle;
    int entered = enter_context(made);
    equip(made);
    lock();
    Context *other = known(handle); // another thread's
    if (!other) {
        made->next = contexts;
        contexts = made;
    }
    unlock();
    if (other && made->board)
        unequip(made, made->board);
    leave_context(entered);
    if (other)
        return free(made), other;
    if (!made->board)
        send_gap("no-markers", "");
    watch_for_the_end();
    return made;
}

void note_green_context(Handle handle, Handle green) {
    Handle primary = NULL;
    int device = 0;
    if (cuda()->cuCtxPushCurrent_v2(handle))
        return;
    if (!cuda()->cuCtxGetDevice(&device) && !cuda()->cuDevicePrimaryCtxRetain(&primary, device))
        cuda()->cuDevicePrimaryCtxRelease_v2(device); // the green context keeps it
    cuda()->cuCtxPopCurrent_v2(&(Handle){NULL});
    forget_green_context(green);
    for (int index = 0; index < MOST_GREEN_CONTEXTS; index++)
        if (atomic_compare_exchange_strong(&green_contexts[index].green, &(Handle){NULL}, green)) {
            green_contexts[index].primary = primary;
            green_contexts[index].handle = handle;
            return;
        }
}

void forget_green_context(Handle green) {
    for (int index = 0; index < MOST_GREEN_CONTEXTS; index++)
        if (green_contexts[index].green == green)
            green_contexts[index].handle = NULL, green_contexts[index].green = NULL;
}

Handle owning_context(Handle handle) {
    for (int index = 0; handle && index < MOST_GREEN_CONTEXTS; index++)
        if (green_contexts[index].handle == handle)
            return green_contexts[index].primary;
    return handle;
}

Context *context_now(void) {
    Handle handle = NULL;
    if (mode() == COPIES_ONLY || has_faulted() || cuda()->cuCtxGetCurrent(&handle) || !handle)
        return NULL;
    Context *context = known(handle);
    if (!context && (handle = owning_context(handle)) && !(context = known(handle)))
        context = add(handle);
    return context && context->board ? context : NULL;
}
