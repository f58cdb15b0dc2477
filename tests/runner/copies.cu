// Tries each kind of copy on each kind of buffer, exactly to its end and a little past it.
// Prints every status, so that a run under a tool can be compared with a run alone.
#include <cstdio>
#include <cuda_runtime.h>
#include <functional>
#include <vector>

const size_t SIZE = 4096, ROW = 512;
using Attempt = std::function<cudaError_t(char *buffer, size_t bytes)>;

int main() {
    char *large, *pinned, *device, *pooled, *pitched, *pinned_large;
    size_t pitch;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    std::vector<char> host(16 * SIZE);
    cudaStreamCreate(&stream);
    cudaGraphCreate(&graph, 0);
    cudaMalloc(&large, 1 << 21);
    cudaMallocHost(&pinned_large, 1 << 21);
    cudaMalloc(&device, SIZE);
    cudaMallocHost(&pinned, SIZE);
    cudaMallocAsync(&pooled, SIZE, stream);
    cudaMallocPitch(&pitched, &pitch, ROW, SIZE / ROW);
    cudaStreamSynchronize(stream);
    const auto any = cudaMemcpyDefault;
    std::vector<std::pair<const char *, Attempt>> attempts = {
        {"upload", [&](char *to, size_t n) { return cudaMemcpy(to, large, n, any); }},
        {"download", [&](char *from, size_t n) { return cudaMemcpyAsync(large, from, n, any, stream); }},
        {"from-host", [&](char *to, size_t n) { return cudaMemcpy(to, host.data(), n, any); }},
        {"to-host", [&](char *from, size_t n) { return cudaMemcpy(host.data(), from, n, any); }},
        {"from-pinned", [&](char *to, size_t n) { return cudaMemcpyAsync(to, pinned_large, n, any, stream); }},
        {"memset", [&](char *to, size_t n) { return cudaMemset(to, 0, n); }},
        {"memset-2d", [&](char *to, size_t n) { return cudaMemset2D(to, ROW, 0, ROW, n / ROW); }},
        {"copy-2d", [&](char *to, size_t n) { return cudaMemcpy2D(to, ROW, large, ROW, ROW, n / ROW, any); }},
        {"copy-3d",
         [&](char *to, size_t n) {
             cudaMemcpy3DParms copy = {};
             copy.srcPtr = make_cudaPitchedPtr(large, ROW, ROW, 1);
             copy.dstPtr = make_cudaPitchedPtr(to, ROW, ROW, 1);
             copy.extent = make_cudaExtent(ROW, 1, n / ROW);
             copy.kind = any;
             return cudaMemcpy3D(&copy);
         }},
        {"peer", [&](char *to, size_t n) { return cudaMemcpyPeer(to, 0, large, 0, n); }},
#if CUDART_VERSION >= 13000
        {"batch-3d",
         [&](char *to, size_t n) {
             cudaMemcpy3DBatchOp copy = {};
             copy.src.type = copy.dst.type = cudaMemcpyOperandTypePointer;
             copy.src.op.ptr.ptr = large;
             copy.dst.op.ptr.ptr = to;
             copy.extent = make_cudaExtent(ROW, 1, n / ROW);
             copy.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
             return cudaMemcpy3DBatchAsync(1, &copy, 0, stream);
         }},
        {"any-node",
         [&](char *to, size_t n) {
             cudaGraphNodeParams fill = {cudaGraphNodeTypeMemset};
             fill.memset = {to, 0, 0, 1, n, 1};
             return cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &fill);
         }},
#endif
        {"graph-node",
         [&](char *to, size_t n) {
             return cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, large, n, any);
         }},
    };
    std::pair<const char *, char *> buffers[] = {
        {"device", device}, {"pinned", pinned}, {"pooled", pooled}, {"pitched", pitched}};
    for (auto [kind, buffer] : buffers)
        for (auto [name, attempt] : attempts) {
            int exact = attempt(buffer, SIZE), longer = attempt(buffer, SIZE + ROW);
            int tail = attempt(buffer + ROW, SIZE - ROW), shifted = attempt(buffer + ROW, SIZE);
            printf("status %s %s: %d %d %d %d\n", kind, name, exact, longer, tail, shifted);
        }
    printf("status at the end: %d\n", cudaDeviceSynchronize());
}
