// Gets in front of TensorRT's execute calls: from a new runtime to its engines, and on to their contexts.
#pragma once

#include "../hooking/intercept.h"

extern Hook tensorrt_hooks[]; // for the factories of up to four libraries; it ends with a null name
