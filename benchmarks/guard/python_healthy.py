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
