// The guard's worst cases: kernels that do nothing, and a buffer for each. Usage: tiny CASE ITERATIONS
#include <chrono>
#include <cstdio>
#include <string>

__global__ void increment(int *counter) {
    ++*counter;
}

int main(int, char **words) {
    std::string name = words[1];
    int iterations = atoi(words[2]), *counter, *scratch, result;
    cudaMalloc(&counter, sizeof(int));
    cudaMemset(counter, 0, sizeof(int));
    auto began = std::chrono::steady_clock::now();
    for (int step = -iterations / 4; step < iterations; step++) {
        if (!step)
            cudaDeviceSynchronize(), began = std::chrono::steady_clock::now();
        increment<<<1, 1>>>(counter);
        if (name == "allocating") {
            cudaMalloc(&scratch, 4000);
            increment<<<1, 1>>>(scratch);
            cudaFree(scratch);
        } else if (name == "allocating-in-order") {
            cudaMallocAsync(&scratch, 4000, 0);
            increment<<<1, 1>>>(scratch);
            cudaFreeAsync(scratch, 0);
        }
    }
    cudaMemcpy(&result, counter, sizeof result, cudaMemcpyDeviceToHost);
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    printf("{\"seconds\": %g, \"digest\": %d}\n", seconds / iterations, result - iterations - iterations / 4);
}
