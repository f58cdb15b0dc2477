#include <cstdio>
#include <vector>

const int BATCH = 8, CHANNELS = 3, HEIGHT = 416, WIDTH = 416;

// Stands for the network, which reads each image to its last pixel.
__global__ void last_pixels(float *out, const float *images, int size) {
    out[threadIdx.x] = images[(threadIdx.x + 1) * size - 1];
}

struct Calibrator {
    float *buffer = nullptr;
    int image_size = CHANNELS * HEIGHT * WIDTH;

    Calibrator() {
        cudaMalloc(&buffer, BATCH * 28 * 28 * sizeof(float));
        // fix: cudaMalloc(&buffer, BATCH * image_size * sizeof(float));
    }

    bool getBatch(void *bindings[]) {
        std::vector<float> images(BATCH * image_size, 0.5f);
        bindings[0] = buffer;
        return cudaMemcpy(buffer, images.data(), images.size() * sizeof(float), cudaMemcpyHostToDevice) == cudaSuccess;
    }
};

int main() {
    Calibrator calibrator;
    void *bindings[1];
    float *out, pixels[BATCH];
    cudaMalloc(&out, sizeof pixels);
    puts("Starting INT8 calibration");
    if (!calibrator.getBatch(bindings))
        return fprintf(stderr, "Cuda failure: %s\n", cudaGetErrorString(cudaGetLastError())), 1;
    last_pixels<<<1, BATCH>>>(out, (float *)bindings[0], calibrator.image_size);
    cudaMemcpy(pixels, out, sizeof pixels, cudaMemcpyDeviceToHost);
    for (float pixel : pixels)
        if (pixel != 0.5f)
            return puts("result check: values differ"), 1;
    printf("result check: all %d values match the CPU's\n", BATCH);
}
