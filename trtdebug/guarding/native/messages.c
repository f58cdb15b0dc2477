#define _GNU_SOURCE
#include "messages.h"
#include "preloaded.h"
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_GAPS = 64, MOST_IN_THE_INBOX = 16 << 20, SECONDS_TO_ANSWER = 20 };

static atomic_bool hooked, listening;
static char *inbox; // for a `with trtdebug.guard()` block

bool begin_message(Message *message, const char *kind) {
    message->file = open_memstream(&message->text, &message->size);
    return message->file && fprintf(message->file, "{\"message\":\"%s\"", kind) > 0;
}

void put_text(FILE *file, const char *name, const char *text) {
    fprintf(file, ",\"%s\":\"", name);
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++)
        fprintf(file, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    fputc('"', file);
}

static void finish(Message *message) {
    fputs("}\n", message->file);
    fclose(message->file);
}

// The file is opened each time: a program may close any descriptor, and put its own file there.
static bool append(const Message *message) {
    int file = open(settings()->records, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_written = write(file, message->text, message->size) == (ssize_t)message->size;
    close(file);
    return is_written;
}

static void put_in_inbox(const Message *message) {
    lock();
    size_t held = inbox ? strlen(inbox) : 0;
    char *larger = held < MOST_IN_THE_INBOX ? realloc(inbox, held + message->size + 1) : NULL;
    if (larger)
        strcpy((inbox = larger) + held, message->text);
    unlock();
}

static void deliver(Message *message, bool is_for_a_block) {
    static atomic_flag has_failed = ATOMIC_FLAG_INIT;
    int programs_errno = errno;
    finish(message);
    if (is_for_a_block)
        put_in_inbox(message);
    // The one line that we ever print. Without it, a run whose findings were lost would be clean.
    if (*settings()->records && !append(message) && errno != ENOENT && !atomic_flag_test_and_set(&has_failed))
        dprintf(STDERR_FILENO, "[trtdebug 3] gap: {\"kind\": \"records-lost\"}\n");
    free(message->text);
    errno = programs_errno;
}

void send_message(Message *message) {
    deliver(message, listening);
}

void send_to_run(Message *message) {
    deliver(message, false);
}

bool send_all(int line, const void *bytes, size_t size) {
    for (ssize_t at = 0, sent; at < (ssize_t)size; at += sent)
        if ((sent = TEMP_FAILURE_RETRY(send(line, (const char *)bytes + at, size - at, MSG_NOSIGNAL))) < 0)
            return false;
    return true;
}

bool receive_all(int line, void *bytes, size_t size) {
    for (ssize_t at = 0, come; at < (ssize_t)size; at += come)
        if ((come = TEMP_FAILURE_RETRY(recv(line, (char *)bytes + at, size - at, 0))) <= 0)
            return false;
    return true;
}

int connect_to(const char *name, size_t length, int seconds) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {.tv_sec = seconds};
    struct ucred peer;
    int line = length < sizeof address.sun_path ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (line < 0)
        return line;
    memcpy(address.sun_path + 1, name, length);
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    length += offsetof(struct sockaddr_un, sun_path) + 1;
    // Whoever is there may read this process's memory, so it must be our own user.
    if (TEMP_FAILURE_RETRY(connect(line, (struct sockaddr *)&address, length)) ||
        getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) || peer.uid != getuid())
        return close(line), -1;
    return line;
}

static char ask(const char *text, size_t size, bool (*serve)(int, char, void *), void *given) {
    const char *name = settings()->socket + (*settings()->socket == '@');
    int line = connect_to(name, strlen(name), SECONDS_TO_ANSWER);
    char letter = 0;
    bool goes_on = line >= 0 && send_all(line, text, size);
    while (goes_on && (goes_on = receive_all(line, &letter, 1)) && letter != 'y' && letter != 'n')
        goes_on = serve && serve(line, letter, given);
    if (line >= 0)
        close(line);
    return goes_on ? letter : 0;
}

bool converse(Message *question, bool (*serve)(int, char, void *), void *given) {
    static atomic_bool is_unanswered;
    int programs_errno = errno;
    finish(question);
    char answer = is_unanswered ? 0 : ask(question->text, question->size, serve, given);
    free(question->text);
    if (!answer) {
        is_unanswered = true;
        send_gap("unanswered", "");
    }
    errno = programs_errno;
    return answer != 'n';
}

void wait_for_a_look(void) {
    static const char text[] = "{\"message\":\"interrupted\"}\n";
    ask(text, sizeof text - 1, NULL, NULL);
}

void send_gap(const char *kind, const char *reason) {
    static _Atomic uint64_t said[MOST_GAPS];
    uint64_t key = mix_text(mix_text(1, kind), reason);
    Message message;
    if (atomic_exchange(&said[key % MOST_GAPS], key) != key && begin_message(&message, "gap")) {
        put_text(message.file, "kind", kind);
        put_text(message.file, "reason", reason);
        send_message(&message);
    }
}

bool is_hooked(void) {
    return hooked;
}

void send_hooked(void) {
    Message message;
    if (!hooked && !atomic_exchange(&hooked, true) && begin_message(&message, "hooked"))
        send_message(&message);
}

void send_tally(void) {
    Message message;
    if (!begin_message(&message, "tally"))
        return;
#define PUT(NAME) fprintf(message.file, ",\"" #NAME "\":%zu", atomic_exchange(&tally.NAME, 0))
    PUT(executes), PUT(launches), PUT(copies), PUT(fenced), PUT(unfenced), PUT(without_canary);
    send_message(&message);
}

EXPORTED void trtdebug_listen(bool wanted) {
    listening = wanted;
}

// Returns the lines since the last time, or null. They last until this thread asks again.
EXPORTED const char *trtdebug_messages(void) {
    static _Thread_local char *taken;
    free(taken);
    lock();
    taken = inbox;
    inbox = NULL;
    unlock();
    return taken;
}

EXPORTED size_t trtdebug_fenced_count(void) {
    return tally.fenced;
}
