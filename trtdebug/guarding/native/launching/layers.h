// TensorRT puts an NVTX range around each layer's kernels. NVTX_INJECTION64_PATH sends those here.
#pragma once

#include <stdbool.h>

// Ranges count as layers only inside an execute call.
void follow_layers(bool wanted);
const char *layer_now(void);
