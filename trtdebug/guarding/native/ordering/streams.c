#include "streams.h"
#include "../process.h"
#include "pinned.h"

#include <string.h>

enum { EVENTS = 1 << 11, NON_BLOCKING = 1 };

// An event that another has pushed out, or that was recorded out of our sight, counts as after everything.
typedef struct {
    Handle handle;
    Moment after[MOST_STREAMS];
} Event;

static Stream streams[MOST_STREAMS];
static Event events[EVENTS];
static Moment host[MOST_STREAMS], clock, settled;
static int used;

static void join(Moment *into, const Moment *from) {
    for (int index = 0; index < used; index++)
        if (from[index] > into[index])
            into[index] = from[index];
}

static Stream *find(Handle handle, const void *owner) {
    for (Stream *stream = streams; stream < streams + used; stream++)
        if (stream->handle == handle && stream->owner == owner)
            return stream;
    return NULL;
}

// With every place taken, the stream that was idle for longest gives up its own.
static Stream *add(Handle handle, const void *owner, bool is_blocking) {
    Stream *stream = &streams[used < MOST_STREAMS ? used++ : 0];
    for (Stream *other = streams; stream->latest && other < streams + used; other++)
        stream = other->latest < stream->latest ? other : stream;
    settled = stream->latest > settled ? stream->latest : settled;
    Moment opaque = stream->latest_opaque;
    *stream = (Stream){.handle = handle, .owner = owner, .is_blocking = is_blocking, .latest_opaque = opaque};
    next_moment(stream);
    return stream;
}

Stream *stream_of(Handle handle) {
    if (mode() == COPIES_ONLY || is_capturing(handle))
        return NULL;
    return stream_in(handle == LEGACY_STREAM ? context_now() : NULL, handle);
}

Stream *stream_in(const Context *context, Handle handle) {
    static _Thread_local char this_thread;
    const void *owner = handle == PER_THREAD_STREAM ? &this_thread : NULL;
    if (handle == LEGACY_STREAM)
        owner = context;
    lock();
    Stream *stream = find(handle, owner);
    unlock();
    if (stream)
        return stream;
    unsigned flags = 0;
    if (handle != LEGACY_STREAM && handle != PER_THREAD_STREAM && cuda()->cuStreamGetFlags(handle, &flags))
        return NULL;
    lock();
    if (!(stream = find(handle, owner)))
        stream = add(handle, owner, !(flags & NON_BLOCKING));
    unlock();
    return stream;
}

void forget_stream(Handle handle) {
    lock();
    Stream *stream = find(handle, NULL);
    if (stream)
        stream->handle = NULL;
    unlock();
}

void forget_streams(void) {
    waited_for_all();
    lock();
    for (Stream *stream = streams; stream < streams + used; stream++)
        stream->handle = NULL;
    unlock();
}

Stream *stream_at(int index) {
    return index < used ? &streams[index] : NULL;
}

Moment next_moment(Stream *stream) {
    for (const Stream *other = streams; stream->is_blocking && other < streams + used; other++)
        if (other->is_blocking && (stream->handle == LEGACY_STREAM || other->handle == LEGACY_STREAM) &&
            stream->after[other - streams] < other->latest)
            join(stream->after, other->after);
    clock += MOST_STREAMS;
    return stream->after[stream - streams] = stream->latest = clock + (stream - streams);
}

bool is_waited_for(Moment moment) {
    return moment <= host[moment % MOST_STREAMS];
}

// It is before whatever any stream is given next.
static bool is_settled(Moment moment) {
    return moment <= settled || is_waited_for(moment);
}

bool is_before(Moment moment, const Stream *stream) {
    return is_settled(moment) || moment <= stream->after[moment % MOST_STREAMS];
}

bool has_opaque_work(void) {
    for (const Stream *stream = streams; stream < streams + used; stream++)
        if (!is_waited_for(stream->latest_opaque))
            return true;
    return false;
}

void add_opaque_work(Stream *stream) {
    stream->latest_opaque = next_moment(stream);
    settled = clock + MOST_STREAMS - 1;
}

void add_unseen_write(Handle handle) {
    Stream *stream = stream_of(handle);
    lock();
    if (stream)
        stream->latest_opaque = next_moment(stream);
    unlock();
}

void settle_all(void) {
    lock();
    settled = clock + MOST_STREAMS - 1;
    unlock();
}

static Event *place_of(Handle event) {
    return &events[mix(0, (uintptr_t)event) % EVENTS];
}

void recorded(Handle event, Handle handle) {
    Stream *stream = stream_of(handle);
    Event *place = place_of(event);
    lock();
    place->handle = stream ? event : NULL;
    if (stream) {
        next_moment(stream);
        memcpy(place->after, stream->after, used * sizeof(Moment));
    }
    unlock();
}

void forget_event(Handle event) {
    lock();
    if (place_of(event)->handle == event)
        place_of(event)->handle = NULL;
    unlock();
}

// Where the event is not known, everything so far is before it.
static void join_event(Moment *into, Handle event) {
    const Event *known = event && place_of(event)->handle == event ? place_of(event) : NULL;
    if (known)
        join(into, known->after);
    for (int index = 0; !known && index < used; index++)
        into[index] = streams[index].latest;
}

void stream_waits(Handle handle, Handle event) {
    Stream *stream = stream_of(handle);
    if (!stream)
        return;
    lock();
    join_event(stream->after, event);
    next_moment(stream);
    unlock();
}

void waited_for_stream(Handle handle) {
    Stream *stream = stream_of(handle);
    if (!stream)
        return;
    lock();
    next_moment(stream);
    join(host, stream->after);
    unlock();
    end_finished_watches();
}

void waited_for_event(Handle event) {
    lock();
    join_event(host, event);
    unlock();
    end_finished_watches();
}

void waited_for_all(void) {
    waited_for_event(NULL);
}
