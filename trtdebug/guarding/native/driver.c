#include "driver.h"
#include "hooking/intercept.h"

#include <stdatomic.h>
#include <stdlib.h>

static Status unsupported(void) {
    return NOT_SUPPORTED;
}

static void *or_unsupported(void *function) {
    return function ? function : (void *)unsupported;
}

#define AS_MISSING(NAME, PARAMETERS) (Status(*) PARAMETERS)(void *) unsupported,
#define AS_FOUND(NAME, PARAMETERS) or_unsupported(driver_function(#NAME)),

const Driver *cuda(void) {
    static const Driver none = {OUR_CALLS(AS_MISSING)};
    static Driver *_Atomic loaded;
    Driver *made;
    if (!loaded && driver_function("cuInit") && (made = malloc(sizeof *made))) {
        *made = (Driver){OUR_CALLS(AS_FOUND)};
        if (!atomic_compare_exchange_strong(&loaded, &(Driver *){NULL}, made))
            free(made);
    }
    return loaded ? loaded : &none;
}

// The plural call logs no error for an address that it does not know.
Region region_at(Address address) {
    static const int asked[] = {2, 8, REGION_START, REGION_SIZE, 1, 9};
    Region region = {0};
    void *answers[] = {&region.kind, &region.is_managed, &region.start,
                       &region.size, &region.context,    &region.device};
    if (cuda()->cuPointerGetAttributes(sizeof asked / sizeof *asked, asked, answers, address) || !region.kind)
        return (Region){0};
    return region;
}
