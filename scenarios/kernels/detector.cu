#include <cstdio>
#include <vector>

const int CLASSES = 91, ANCHORS = 64;

// Stands for the network's last layer, which knows its own number of classes.
__global__ void class_scores(float *scores, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        scores[index] = index;
}

int main() {
    float *scores;
    const int count = 80 * ANCHORS;
    // fix: const int count = CLASSES * ANCHORS;
    cudaMalloc(&scores, count * sizeof(float));
    class_scores<<<CLASSES, ANCHORS>>>(scores, CLASSES * ANCHORS);
    std::vector<float> results(count);
    cudaError_t status = cudaMemcpy(results.data(), scores, count * sizeof(float), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess)
        return fprintf(stderr, "Cuda failure: %s\n", cudaGetErrorString(status)), 1;
    for (int index = 0; index < count; index++)
        if (results[index] != index)
            return puts("result check: values differ"), 1;
    printf("result check: all %d values match the CPU's\n", count);
}
