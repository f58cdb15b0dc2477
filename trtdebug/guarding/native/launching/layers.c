#include "layers.h"
#include "../preloaded.h"
#include "../process.h"

enum { CALLBACKS = 1, DOMAIN_CALLS = 5, PUSH = 4, POP = 5, REGISTER = 10 };
enum { PLAIN_TEXT = 1, REGISTERED_TEXT = 3, NO_DEPTH_KEPT = -2, DEEPEST = 8 };

typedef struct {
    unsigned char unused[32];
    int32_t text_kind;
    const char *text;
} Range;

static _Thread_local struct {
    bool is_following;
    int depth;
    const char *names[DEEPEST];
} open;

void follow_layers(bool wanted) {
    open.is_following = wanted;
    open.depth = 0;
}

const char *layer_now(void) {
    return open.depth > 0 && open.depth <= DEEPEST ? open.names[open.depth - 1] : NULL;
}

static int push(void *domain, const Range *range) {
    (void)domain;
    if (open.is_following && open.depth++ < DEEPEST) {
        int kind = range && range->text ? range->text_kind : 0;
        open.names[open.depth - 1] = kind == PLAIN_TEXT        ? kept(range->text)
                                     : kind == REGISTERED_TEXT ? range->text
                                                               : NULL;
    }
    return NO_DEPTH_KEPT;
}

static int pop(void) {
    open.depth -= open.depth > 0;
    return NO_DEPTH_KEPT;
}

static const char *register_text(void *domain, const char *text) {
    (void)domain;
    return kept(text ? text : "");
}

// Each library that uses NVTX calls this once. The functions that are left unset do nothing.
EXPORTED int InitializeInjectionNvtx2(const void *(*table_of)(uint32_t)) {
    const struct {
        size_t size;
        int (*functions_of)(int, void ****, unsigned *);
    } *callbacks = table_of(CALLBACKS);
    void ***functions = NULL;
    unsigned count = 0;
    if (!callbacks || !callbacks->functions_of(DOMAIN_CALLS, &functions, &count) || count <= REGISTER)
        return false;
    *functions[PUSH] = push;
    *functions[POP] = pop;
    *functions[REGISTER] = register_text;
    return true;
}
