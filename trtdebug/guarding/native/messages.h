// What was seen goes out as one line of JSON, which guarding/messages.py reads.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    char *text;
    size_t size;
} Message;

// Opens a message of this kind. Add fields to its file, each after a comma.
bool begin_message(Message *message, const char *kind);
void send_message(Message *message);
void send_to_run(Message *message); // and not to a `with trtdebug.guard()` block

// Sends a message to `trtdebug run` and waits for its judgement. With no answer, the call may go on.
// Other letters than the answer may come first. `serve` says whether it has dealt with one.
bool converse(Message *question, bool (*serve)(int line, char letter, void *given), void *given);

// Returns a socket of the runner's, by its abstract name, or -1. No seconds means no limit on a wait.
int connect_to(const char *name, size_t length, int seconds);
bool send_all(int line, const void *bytes, size_t size);
bool receive_all(int line, void *bytes, size_t size);

// Returns once `trtdebug run` has read this process's stacks, if it wants to. Safe in a signal's handler.
void wait_for_a_look(void);

// Writes `,"name":"text"`.
void put_text(FILE *file, const char *name, const char *text);

// Says once what goes unchecked. `kind` is one of Gap's, in observations.py.
void send_gap(const char *kind, const char *reason);

// Says once that the driver's functions reach this process through the hooks.
void send_hooked(void);
bool is_hooked(void);

void send_tally(void);
