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

// Sends a message to `trtdebug run` and waits for its judgement. With no answer, the call may go on.
bool may_go_on(Message *question);

// Writes `,"name":"text"`.
void put_text(FILE *file, const char *name, const char *text);

// Says once what goes unchecked. `kind` is one of Gap's, in observations.py.
void send_gap(const char *kind, const char *reason);

// Says once that the driver's functions reach this process through the hooks.
void send_hooked(void);
bool is_hooked(void);

void send_tally(void);
