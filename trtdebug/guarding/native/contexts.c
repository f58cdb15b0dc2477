#include "contexts.h"
#include "faults.h"
#include "lifetime.h"
#include "messages.h"
#include "process.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PORTABLE_AND_MAPPED = 3, NON_BLOCKING = 1, HIGHEST_PRIORITY = -100, RELAXED_CAPTURE = 2 };
enum { PATIENCE = 200000000 }; // nanoseconds

Context *_Atomic contexts;
static atomic_int captures;

void count_captures(int change) {
    captures += change;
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
    if (is_any_capturing() || !context->handle)
        return false;
    int entered = enter_context(context);
    Status status = noticed(cuda()->cuCtxSynchronize());
    leave_context(entered);
    return status == SUCCESS;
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

Context *context_now(void) {
    Handle handle = NULL;
    if (mode() == COPIES_ONLY || cuda()->cuCtxGetCurrent(&handle) || !handle)
        return NULL;
    Context *context = known(handle);
    if (!context)
        context = add(handle);
    return context && context->board ? context : NULL;
}
