// Which of the program's work is ordered before which: a vector clock for each stream and event, and one for
// the host. All threads share the host's, since we do not see how they tell each other of a wait.
#pragma once

#include "../contexts.h"

enum { MOST_STREAMS = 64 };

// A place in a stream's order. Later ones are greater, the remainder by MOST_STREAMS is the stream, and 0 is
// before everything.
typedef uint64_t Moment;

typedef struct {
    Handle handle;     // null once it is destroyed
    const void *owner; // the context of a legacy stream, and the thread of a per-thread one
    bool is_blocking;  // it and the legacy stream wait for each other
    Moment latest, latest_opaque, after[MOST_STREAMS];
    uint64_t last_launch;
    struct {
        uint64_t awaited;          // a launch
        _Atomic uint64_t unmarked; // the first of those that wait for a marker
        int taken;
        bool is_held;
    } queue; // see launching/room.h
} Stream;

// Returns null if it is being captured, or if nothing is watched.
Stream *stream_of(Handle handle);
Stream *stream_in(const Context *context, Handle handle); // for one that is known not to be captured
void forget_stream(Handle handle);
void forget_streams(void); // some have gone with their context, and their handles will be used again

// These need the lock held.
Moment next_moment(Stream *stream);
bool is_before(Moment moment, const Stream *stream); // what it is given next
bool is_waited_for(Moment moment);
bool has_opaque_work(void);
Stream *stream_at(int index); // null past the last

// Opaque work may order streams, or talk to the host, in ways that we cannot see. So nothing before it is
// compared with anything after it.
void add_opaque_work(Stream *stream); // with the lock held
void add_unseen_write(Handle stream); // to pinned memory
void settle_all(void);

void recorded(Handle event, Handle stream);
void forget_event(Handle event);
void stream_waits(Handle stream, Handle event);

// The host has learnt that this work is done.
void waited_for_stream(Handle stream);
void waited_for_event(Handle event);
void waited_for_all(void);
