// The Python frames of this thread. Libraries call CUDA without the GIL, so this only reads: the frames
// are the thread's own, and cannot change while it is here.
#define _GNU_SOURCE
#include "../hooking/intercept.h"
#include "../messages.h"
#include "../process.h"
#include "sites.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 96, MOST_FRAMES_OF_PACKAGES = 8, LONGEST_PATH = 1024, NONE = -1 };

// Offsets in CPython's structures. They are the same on x86-64 and aarch64.
typedef struct {
    int c_frame, frame;            // in the thread's state; with a C frame, the frame is in that
    int caller, code, instruction; // in a frame
    int instructions, file;        // in a code object; with no `instructions`, a frame holds an index
    int index_unit;
} Layout;

enum { OLDEST = 8 };
static const Layout layouts[] = {
    {NONE, 24, 24, 32, 104, NONE, 104, 1}, // 3.8
    {NONE, 24, 24, 32, 104, NONE, 104, 1}, // 3.9
    {NONE, 24, 24, 32, 96, NONE, 104, 2},  // 3.10
    {56, 8, 48, 32, 56, 184, 112, 0},      // 3.11
    {56, 0, 8, 0, 56, 192, 112, 0},        // 3.12
    {NONE, 72, 8, 0, 56, 200, 112, 0},     // 3.13
    {NONE, 72, 8, 0, 56, 208, 112, 0},     // 3.14
};

static struct {
    const Layout *layout;
    int (*is_running)(void), (*is_ending)(void), (*line_at)(const void *, int);
    const char *(*this_thread)(void);
    intptr_t (*length_of)(const void *);
    uint32_t (*letter_at)(const void *, intptr_t);
    const void *code_type;
} python;

typedef struct {
    const char *code;
    int offset;
} Position;

static void *api(const char *name) {
    return symbol(RTLD_DEFAULT, name);
}

static bool recognise(void) {
    const char *(*version_of)(void) = api("Py_GetVersion");
    if (!version_of)
        return false;
    python.is_running = api("Py_IsInitialized");
    python.is_ending = api("Py_IsFinalizing") ? api("Py_IsFinalizing") : api("_Py_IsFinalizing");
    python.line_at = api("PyCode_Addr2Line");
    python.this_thread = api("PyGILState_GetThisThreadState");
    python.length_of = api("PyUnicode_GetLength");
    python.letter_at = api("PyUnicode_ReadChar");
    python.code_type = api("PyCode_Type");
    char version[16] = "";
    unsigned minor = 0;
    sscanf(version_of(), "%15s", version);
    sscanf(version, "3.%u", &minor);
    // Debug and free-threaded builds have other layouts, and so may a release that is not final.
    bool is_usual = !api("_Py_NegativeRefcount") && !api("_Py_DecRefShared") && !strpbrk(version, "ab");
    if (is_usual && minor - OLDEST < sizeof layouts / sizeof *layouts && python.is_ending && python.letter_at)
        python.layout = &layouts[minor - OLDEST];
    else
        send_gap("unknown-python", version);
    return python.layout;
}

static const char *field(const char *object, int offset) {
    return *(const char *const *)(object + offset);
}

static int read_frames(Position *positions) {
    const Layout *layout = python.layout;
    const char *state = python.is_running() && !python.is_ending() ? python.this_thread() : NULL;
    if (state && layout->c_frame != NONE)
        state = field(state, layout->c_frame);
    int count = 0;
    for (const char *frame = state ? field(state, layout->frame) : NULL; frame && count < MOST_FRAMES;
         frame = field(frame, layout->caller)) {
        const char *code = (const char *)((uintptr_t)field(frame, layout->code) & ~(uintptr_t)3); // tagged
        if (!code || field(code, sizeof(void *)) != python.code_type)
            continue;
        int offset = layout->instructions == NONE
                         ? *(const int *)(frame + layout->instruction) * layout->index_unit
                         : field(frame, layout->instruction) - (code + layout->instructions);
        positions[count++] = (Position){code, offset};
    }
    return count;
}

// As JSON. Asking Python for UTF-8 would allocate, which needs the GIL.
static void spell(const void *text, char *spelled) {
    const char *end = spelled + LONGEST_PATH - sizeof "\\u0000\\u0000";
    for (intptr_t index = 0, length = python.length_of(text); index < length && spelled < end; index++) {
        uint32_t letter = python.letter_at(text, index);
        if (letter > 0xFFFF)
            spelled += sprintf(spelled, "\\u%04x\\u%04x", 0xD7C0 + (letter >> 10), 0xDC00 + (letter & 0x3FF));
        else if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\')
            spelled += sprintf(spelled, "\\u%04x", letter);
        else
            *spelled++ = letter;
    }
    *spelled = 0;
}

static const Site *new_site(uint64_t key, const Position *positions, int count) {
    size_t size;
    Site *site = has_room_for_sites() ? calloc(1, sizeof *site) : NULL;
    FILE *file = site ? open_memstream(&site->python, &size) : NULL;
    if (!file)
        return free(site), NULL;
    for (int index = 0; index < count; index++) {
        char path[LONGEST_PATH];
        spell(field(positions[index].code, python.layout->file), path);
        site->is_checked |= !index && strstr(path, "/guarding/inside/adapters/");
        site->is_backward |= strstr(path, "/torch/autograd/__init__.py") != NULL;
        if (index < MOST_FRAMES_OF_PACKAGES || !strstr(path, "-packages/"))
            fprintf(file, "%s{\"file\":\"%s\",\"line\":%d}", index ? "," : "", path,
                    python.line_at(positions[index].code, positions[index].offset));
    }
    fclose(file);
    site->key = key;
    return keep_site(site);
}

bool python_site(const Site **found) {
    static atomic_int state;
    enum { UNTRIED, UNREADY, READY };
    if (state == UNTRIED && atomic_compare_exchange_strong(&state, &(int){UNTRIED}, UNREADY) && recognise())
        state = READY;
    Position positions[MOST_FRAMES];
    int count = state == READY ? read_frames(positions) : 0;
    uint64_t key = 2;
    for (int index = 0; index < count; index++) {
        const char *code = positions[index].code; // its address is used again once it is freed
        key = mix(mix(key, (uintptr_t)code + ((uint64_t)positions[index].offset << 48)),
                  (uintptr_t)field(code, python.layout->file));
    }
    if (count && !(*found = find_site(key)))
        *found = new_site(key, positions, count);
    return count;
}
