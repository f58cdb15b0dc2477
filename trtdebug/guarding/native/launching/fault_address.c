#define _GNU_SOURCE
#include "fault_address.h"
#include "../hooking/intercept.h"
#include "../preloaded.h"
#include "../process.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// libcuda makes an object of this class for each context.
enum { DEBUGGER_CLASS = 0x83de, MODULE = 'F', CREATE = 0x2b, CONTROL = 0x2a, MOST_DEBUGGERS = 32 };
#define READ_FAULTS 0x83de0328

typedef struct {
    uint32_t client, parent, object, class;
} Creation;

typedef struct {
    uint32_t client, object, command, flags;
    void *answer;
    uint32_t size, status;
} Control;

typedef struct {
    struct {
        uint64_t address;
        uint32_t kind, access;
    } faults[4];
    uint32_t count;
} Faults;

static struct Debugger {
    int file;
    uint32_t client, object;
} debuggers[MOST_DEBUGGERS];
static unsigned made;

static int next_ioctl(int file, unsigned long request, void *argument) {
    static int (*_Atomic next)(int, unsigned long, void *);
    if (!next)
        next = symbol(RTLD_NEXT, "ioctl");
    return next ? next(file, request, argument) : syscall(SYS_ioctl, file, request, argument);
}

int watched_ioctl(int file, unsigned long request, void *argument) {
    int result = next_ioctl(file, request, argument);
    const Creation *creation = argument;
    if (!result && _IOC_TYPE(request) == MODULE && _IOC_NR(request) == CREATE &&
        _IOC_SIZE(request) >= sizeof *creation && creation->class == DEBUGGER_CLASS) {
        lock();
        debuggers[made++ % MOST_DEBUGGERS] = (struct Debugger){file, creation->client, creation->object};
        unlock();
    }
    return result;
}

EXPORTED int ioctl(int file, unsigned long request, void *argument) {
    return watched_ioctl(file, request, argument);
}

bool read_fault_address(FaultAddress *fault) {
    int programs_errno = errno;
    Faults answer = {.count = 0};
    bool is_answered = false;
    for (unsigned age = 1; age <= MOST_DEBUGGERS && !answer.count; age++) {
        lock();
        struct Debugger one = age <= made ? debuggers[(made - age) % MOST_DEBUGGERS] : (struct Debugger){0};
        unlock();
        Control control = {one.client, one.object, READ_FAULTS, 0, &answer, sizeof answer, 0};
        if (!one.object || next_ioctl(one.file, _IOWR(MODULE, CONTROL, Control), &control) || control.status)
            answer.count = 0;
        else
            is_answered = true;
    }
    errno = programs_errno;
    *fault = (FaultAddress){answer.faults[0].address, answer.faults[0].access != 0, is_answered};
    return answer.count;
}
