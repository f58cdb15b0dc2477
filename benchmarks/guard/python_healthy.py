"""Correct programs that use what a guard could break. Each prints a result that must not change."""

import os
import sys


def _train(model, steps=6):
    import torch

    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    images, labels = torch.randn(16, 3, 64, 64, device="cuda"), torch.randint(0, 10, (16,), device="cuda")
    for _ in range(steps):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
    return loss.item()


def _resnet():
    import torch
    import torchvision

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    return torchvision.models.resnet18(num_classes=10).cuda()


def profiler():
    import torch

    model = _resnet()
    with torch.profiler.profile() as profile, torch.cuda.nvtx.range("training"):
        loss = _train(model)
    print(loss, "kernels seen:", any(each.device_type.name == "CUDA" for each in profile.events()))


def cudnn_benchmark():
    import torch

    model = _resnet()
    torch.backends.cudnn.benchmark = True
    print(
        round(_train(model), 1),
        torch.cuda.memory_allocated() > 0,
        bool(torch.cuda.memory_snapshot()),
    )


def nccl():
    import torch

    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    print(_train(torch.nn.parallel.DistributedDataParallel(_resnet())))
    torch.distributed.destroy_process_group()


def _double(queue):
    queue.get().mul_(2).sum().item()


def ipc():
    import torch

    spawn = torch.multiprocessing.get_context("spawn")
    queue, shared = spawn.SimpleQueue(), torch.ones(1000, device="cuda")
    queue.put(shared)
    child = spawn.Process(target=_double, args=(queue,))
    child.start()
    child.join()
    print(shared.sum().item())


def fork():
    import torch

    tensor = torch.ones(1000, device="cuda")
    if not os.fork():
        os._exit(0)
    print(os.wait()[1], (tensor * 2).sum().item())


def prefetcher():
    """A pinned DataLoader, and the next batch copied on a side stream."""
    import torch

    model, side = _resnet(), torch.cuda.Stream()
    optimizer = torch.optim.AdamW(model.parameters())
    data = torch.utils.data.TensorDataset(torch.randn(1600, 3, 32, 32), torch.randint(0, 10, (1600,)))
    batches, losses = iter(torch.utils.data.DataLoader(data, 16, num_workers=2, pin_memory=True)), []

    def fetch():
        with torch.cuda.stream(side):
            return [each.cuda(non_blocking=True) for each in next(batches, ())]

    ahead = fetch()
    while ahead:
        torch.cuda.current_stream().wait_stream(side)
        (images, labels), ahead = ahead, fetch()
        for tensor in (images, labels):
            tensor.record_stream(torch.cuda.current_stream())
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    print(round(torch.stack(losses).mean().item(), 2))


def offloading():
    """Activations wait in pinned memory, and results come back behind events."""
    import torch

    model = _resnet()
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        print(_train(model))
    total, results = 0, [torch.empty(4096).pin_memory() for _ in range(2)]
    events = [torch.cuda.Event() for _ in results]
    for step in range(50):
        results[step % 2].copy_(torch.full((4096,), float(step), device="cuda"), non_blocking=True)
        events[step % 2].record()
        if step:
            events[1 - step % 2].synchronize()
            total += results[1 - step % 2].sum().item()
    print(total)


def generation():
    """Its cache of attention keys grows for as long as it runs."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=1000, hidden_size=512, num_hidden_layers=4, num_attention_heads=8)
    prompts = torch.randint(3, 1000, (32, 13), device="cuda")
    options = {"min_new_tokens": 300, "max_new_tokens": 300, "do_sample": False, "pad_token_id": 0}
    print(LlamaForCausalLM(config).cuda().generate(prompts, **options).sum().item())


def handled_out_of_memory():
    import torch

    torch.cuda.set_per_process_memory_fraction(0.002)
    for rows in (1 << 16, 1 << 10):
        try:
            print(torch.ones(rows, 4096, device="cuda").sum().item())
        except torch.OutOfMemoryError:
            continue


def cupy_streams():
    import cupy
    import numpy

    first, second = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    for step in range(20):
        with first:
            values = cupy.asarray(numpy.full(1 << 16, step, "f4")) * 2
        second.wait_event(first.record())
        with second:
            total = cupy.asnumpy(cupy.fft.fft(values).real).max()
    print(total)


def auxiliary_streams():
    """TensorRT runs the branches of one network side by side."""
    import loops
    import torch

    trt = loops.tensorrt()
    builder = trt.Builder(logger := trt.Logger(trt.Logger.ERROR))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    image, weights = network.add_input("image", trt.float16, (1, 32, 28, 28)), []
    for size in (1, 3, 5, 7):
        weights.append(torch.full((32, 32, size, size), 0.01).half().numpy())
        network.mark_output(network.add_convolution_nd(image, 32, (size, size), weights[-1]).get_output(0))
    config = builder.create_builder_config()
    config.max_aux_streams = 3
    if hasattr(config, "set_compute_capability"):
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    engine = trt.Runtime(logger).deserialize_cuda_engine(builder.build_serialized_network(network, config))
    context, stream = engine.create_execution_context(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        tensors = {name: torch.ones(*engine.get_tensor_shape(name)).half().cuda() for name in engine}
        for _ in range(20):
            for name, tensor in tensors.items():
                context.set_tensor_address(name, tensor.data_ptr())
            context.execute_async_v3(stream.cuda_stream)
            results = [tensor.to("cpu", non_blocking=True) for tensor in tensors.values()]
            stream.synchronize()
    print("auxiliary", engine.num_aux_streams, [each.float().sum().item() for each in results])


def torch_tensorrt():
    import torch
    import torch_tensorrt

    images = torch.ones(4, 3, 64, 64, device="cuda")
    compiled = torch_tensorrt.compile(_resnet().eval(), inputs=[images], use_explicit_typing=True)
    results = [compiled(images) for _ in range(20)]
    print([name for name, _ in compiled.named_children()], round(results[-1].sum().item(), 1))


def jax_training():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    data, weights = jnp.arange(4096.0).reshape(64, 64) / 4096, jnp.ones((64, 8)) / 64
    step = jax.jit(lambda weights: weights - 0.1 * jax.grad(lambda w: jnp.tanh(data @ w).var())(weights))
    for _ in range(20):
        weights = step(weights)
    print(round(float(weights.sum()), 3))


def cupy_libraries():
    import cupy

    matrix = cupy.random.default_rng(0).random((100, 100), "f4")
    print(
        cupy.fft.fft2(matrix).real.max(),
        cupy.linalg.inv(matrix + 9 * cupy.eye(100)).trace(),
        cupy.sort(matrix)[3, 3],
    )


def numba_kernels():
    global cuda
    import numpy

    numpy.row_stack = numpy.vstack  # which numba-cuda still looks for
    from numba import cuda

    @cuda.jit
    def double(values):
        if cuda.grid(1) < values.size:
            values[cuda.grid(1)] *= 2

    values = cuda.to_device(numpy.arange(1000.0))
    double[4, 256](values)
    print(values.copy_to_host().sum())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
