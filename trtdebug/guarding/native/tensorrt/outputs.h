// For `--check-outputs`: `trtdebug run` reads and writes a call's tensors, before it and after it.
#pragma once

#include "../driver.h"
#include "../messages.h"

// Asks for a judgement, and serves those reads and writes, in the stream's order, until the answer comes.
bool may_go_on_after_a_look(Message *question, Handle stream);
