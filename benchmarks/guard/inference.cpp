// TensorRT inference from C++, with one planted fault a run. Usage: inference ENGINE CASE [ITERATIONS]
#include <NvInfer.h>
#include <chrono>
#include <cstdio>
#include <cuda_runtime.h>
#include <fstream>
#include <string>
#include <vector>

#define CASE(NAME) if (name == NAME)

struct Logger : nvinfer1::ILogger {
    void log(Severity severity, const char *text) noexcept override {
        if (severity <= Severity::kERROR)
            fprintf(stderr, "[TRT] [E] %s\n", text);
    }
} logger;

static size_t bytes_of(nvinfer1::Dims shape) {
    size_t bytes = 2;
    for (int axis = 0; axis < shape.nbDims; axis++)
        bytes *= shape.d[axis];
    return bytes;
}

int main(int count, char **words) {
    std::string name = words[2];
    std::ifstream file(words[1], std::ios::binary);
    std::vector<char> plan((std::istreambuf_iterator<char>(file)), {});
    auto *runtime = nvinfer1::createInferRuntime(logger);
    auto *engine = runtime->deserializeCudaEngine(plan.data(), plan.size());
    auto *context = engine->createExecutionContext();
    auto shape = engine->getProfileShape("image", 0, nvinfer1::OptProfileSelector::kOPT);
    context->setInputShape("image", shape);
    size_t in = bytes_of(shape), out = bytes_of(context->getTensorShape("prob")), batch = shape.d[0];
    cudaStream_t stream, second;
    cudaStreamCreate(&stream);
    cudaStreamCreate(&second);
    char *image, *prob, *results;
    cudaMalloc(&image, in);
    cudaMemset(image, 0x38, in);
    cudaMalloc(&prob, name == "batch-1" ? out / batch : name == "elements" ? out / 2 : out);
    cudaMallocHost(&results, out);
    context->setTensorAddress("image", name == "host-input" ? calloc(in, 1) : image);
    if (name != "unset")
        context->setTensorAddress("prob", name == "overlap" ? image + 256 : prob);
    void *swapped[] = {prob, image};
    // clang-format off
    CASE("batch-1") if (!context->enqueueV3(stream)) return 2; // FAULT batch-size-mismatch buffer-too-small
    CASE("elements") if (!context->enqueueV3(stream)) return 3; // FAULT buffer-too-small
    CASE("host-input") context->enqueueV3(stream); // FAULT bad-pointer
    CASE("unset") if (!context->enqueueV3(stream)) return 4; // FAULT bad-pointer
    CASE("overlap") if (!context->enqueueV3(stream)) return 5; // FAULT buffer-too-small bad-pointer
    CASE("freed-input") cudaFree(image), context->enqueueV3(stream); // FAULT use-after-free
    CASE("swapped") context->executeV2(swapped); // FAULT buffer-too-small
    CASE("small-vector") cudaMemcpy(std::vector<char>(out / batch).data(), prob, out, cudaMemcpyDeviceToHost); // FAULT buffer-too-small
    CASE("early-read") context->enqueueV3(stream), cudaMemcpyAsync(results, prob, out, cudaMemcpyDeviceToHost, stream), printf("%d\n", results[0]); // FAULT race-condition
    CASE("wrong-stream") context->enqueueV3(stream), cudaMemcpyAsync(results, prob, out, cudaMemcpyDeviceToHost, second); // FAULT race-condition
    CASE("two-streams") context->enqueueV3(stream), context->enqueueV3(second); // FAULT race-condition
    CASE("overflow") cudaMemset(image, 0x7b, in), context->enqueueV3(stream); // FAULT fp16-overflow
    // clang-format on
    auto use_workspace = [&](void *workspace) {
        context = engine->createExecutionContext(nvinfer1::ExecutionContextAllocationStrategy::kUSER_MANAGED);
        context->setDeviceMemoryV2(workspace, engine->getDeviceMemorySizeV2());
        context->setInputShape("image", shape);
        context->setTensorAddress("image", image);
        context->setTensorAddress("prob", prob);
    };
    if (name == "small-workspace") {
        void *workspace;
        cudaMalloc(&workspace, engine->getDeviceMemorySizeV2() / 8);
        use_workspace(workspace);
        CASE("small-workspace") context->enqueueV3(stream); // FAULT buffer-too-small
    }
    if (name == "workspace-freed-late") {
        void *workspace;
        cudaMalloc(&workspace, engine->getDeviceMemorySizeV2());
        use_workspace(workspace);
        for (int step = 0; step <= 2000; step++) {
            if (step == 2000)
                cudaFree(workspace);
            CASE("workspace-freed-late") context->enqueueV3(stream); // FAULT use-after-free
        }
    }
    int iterations = count > 3 ? atoi(words[3]) : 0;
    auto began = std::chrono::steady_clock::now();
    for (int step = -iterations / 4; step < iterations; step++) {
        if (!step)
            began = std::chrono::steady_clock::now();
        context->enqueueV3(stream);
        cudaMemcpyAsync(results, prob, out, cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
    }
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    if (iterations)
        printf("{\"seconds\": %g, \"digest\": %zu}\n", seconds / iterations,
               std::hash<std::string>()({results, out}));
    cudaError_t status = cudaDeviceSynchronize();
    if (status)
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    if (iterations) // TensorRT-RTX compiles in the background, and would crash the exit
        delete context, delete engine, delete runtime;
    return status != cudaSuccess;
}
