#include "pinned.h"
#include "../process.h"
#include "pages.h"

#include <pthread.h>
#include <string.h>

enum { MOST_WATCHES = 16, SITES = 1 << 12, FIRST_COPIES = 4, SAMPLES = 256 };
enum { SMALLEST = 17 }; // bytes; a program may poll a word

typedef struct {
    Use copy;
    uint64_t digest;
    Pages pages;
} Watch;

static Watch watches[MOST_WATCHES];
static atomic_int watch_count;
// Held until a watch has been looked at, so that no other thread's wait returns first.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

__attribute__((no_sanitize("address", "thread"))) static uint64_t digest_of(const Use *copy) {
    uint64_t digest = 0, word, last = copy->size - sizeof word;
    for (uint64_t index = 0; index <= SAMPLES; index++) {
        __builtin_memcpy(&word, (const char *)copy->start + last * index / SAMPLES, sizeof word);
        digest = mix(digest, word);
    }
    return digest;
}

static bool is_its_turn(const Site *site) {
    static _Atomic uint32_t counts[SITES];
    uint32_t count = ++counts[mix(0, (uintptr_t)site) % SITES];
    return count <= FIRST_COPIES || !(count & (count - 1));
}

void watch_pinned(const Use *copy) {
    if (!copy->moment || copy->size < SMALLEST || !is_its_turn(copy->site))
        return;
    pthread_mutex_lock(&mutex);
    Watch *watch = watches;
    while (watch < watches + MOST_WATCHES && watch->copy.size)
        watch++;
    watch_count++; // before the question, or a wait that comes between would skip this watch
    lock();
    bool is_wanted = watch < watches + MOST_WATCHES && !is_waited_for(copy->moment) && !has_opaque_work() &&
                     (copy->writes || !is_being_written(copy));
    unlock();
    if (is_wanted) {
        watch->copy = *copy;
        watch->digest = copy->writes ? 0 : digest_of(copy);
        watch_pages(&watch->pages, copy->start, copy->size, copy->writes);
    } else {
        watch_count--;
    }
    pthread_mutex_unlock(&mutex);
}

static void end(Watch *watch) {
    static const Site *reported[MOST_WATCHES];
    Use host = {"host", .writes = !watch->copy.writes}, copy = watch->copy;
    bool is_touched = release_pages(&watch->pages, &host.site);
    // To write what is there already does no harm.
    if (copy.writes ? is_touched : digest_of(&copy) != watch->digest) {
        const Site **known = &reported[mix(copy.writes, (uintptr_t)copy.site) % MOST_WATCHES];
        if (!copy.site || *known != copy.site)
            report_race(&copy, &host, false);
        *known = copy.site;
    }
    watch->copy.size = 0;
    watch_count--;
}

void end_watches_of(Address start, size_t size) {
    if (!watch_count || mode() == COPIES_ONLY)
        return;
    pthread_mutex_lock(&mutex);
    for (Watch *watch = watches; watch < watches + MOST_WATCHES; watch++) {
        lock();
        bool is_over =
            watch->copy.size && (is_waited_for(watch->copy.moment) || overlap(&watch->copy, start, size));
        unlock();
        if (is_over)
            end(watch);
    }
    pthread_mutex_unlock(&mutex);
}

void end_finished_watches(void) {
    end_watches_of(0, 0);
}

void end_all_watches(void) {
    end_watches_of(0, SIZE_MAX);
}
