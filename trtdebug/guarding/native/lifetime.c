#include "lifetime.h"
#include "canaries.h"
#include "faults.h"
#include "fences.h"
#include "kernels.h"
#include "messages.h"
#include "preloaded.h"
#include "process.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_WAIT = 2000000000, PAUSE_MICROSECONDS = 200 };

static bool are_all_alive(void) {
    for (Context *context = contexts; context; context = context->next)
        if (context->handle && context->board) {
            int entered = enter_context(context);
            bool is_alive = catch_up(context);
            leave_context(entered);
            if (!is_alive)
                return false;
        }
    return true;
}

// A program may end with a kernel still running, even one that never would end.
static bool becomes_idle(void) {
    for (uint64_t began = nanoseconds(); finished_launches() != latest_launch(); usleep(PAUSE_MICROSECONDS))
        if (!are_all_alive() || nanoseconds() - began > LONGEST_WAIT)
            return false;
    return true;
}

void closing_contexts(bool is_final) {
    if (mode() == COPIES_ONLY || !latest_launch() || is_any_capturing())
        return;
    bool is_idle = is_final && becomes_idle();
    for (Context *context = contexts; context; context = context->next)
        if (context->handle && context->board)
            probe_all(context, is_idle);
}

static Address any_buffer_of(const Context *context) {
    lock();
    const Allocation *buffer = newest_allocation();
    while (buffer && buffer->context != context)
        buffer = buffer->older;
    Address start = buffer ? buffer->start : 0;
    unlock();
    return start;
}

Status closed_contexts(Status status) {
    for (Context *context = contexts; context && mode() != COPIES_ONLY; context = context->next) {
        if (!context->handle || still_exists(context))
            continue;
        context->handle = NULL;
        drop_shelves_of(context);
        Allocation buffer;
        for (Address start; (start = any_buffer_of(context)) && forget(start, site_here(0), &buffer);)
            if (buffer.mapping)
                unmap(&buffer);
            else
                return_canary(buffer.size, buffer.canary);
        forget_kernels();
        expect_faults_again();
    }
    return status;
}

static void stand_aside(void) {
    set_mode(COPIES_ONLY);
}

static void at_the_end(void) {
    if (mode() == COPIES_ONLY)
        return;
    closing_contexts(true);
    send_tally();
    stand_aside();
}

// Only now that CUDA has started, so that it runs before CUDA's own handler.
void watch_for_the_end(void) {
    static atomic_flag is_watching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_watching)) {
        atexit(at_the_end);
        pthread_atfork(NULL, NULL, stand_aside);
    }
}

// A library that is opened with RTLD_DEEPBIND reaches the driver past every hook.
__attribute__((destructor)) static void say_if_bypassed(void) {
    if (mode() == COPIES_ONLY || is_hooked())
        return;
    Status status = cuda()->cuCtxGetCurrent(&(Handle){NULL});
    if (status != NOT_INITIALIZED && status != NOT_SUPPORTED)
        send_gap("process-unseen", "");
}

// For the end of a `with trtdebug.guard()` block, and for os._exit.
EXPORTED void trtdebug_check(void) {
    closing_contexts(true);
}
