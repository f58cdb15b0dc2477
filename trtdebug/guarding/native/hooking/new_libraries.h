// Points each new library's references to the driver and to TensorRT at the hooks. The hooks are not
// exported, or a program that probes for CUDA, by a weak reference for one, would find it where there is
// none.
#pragma once

void redirect_new_libraries(void);
