"""What differs between TensorRT's releases: profiles, binding indices, implicit batch and deprecations."""

import importlib
import inspect
import re
import runpy
import warnings
from pathlib import Path

import pytest

import trtdebug
from trtdebug import GuardError
from trtdebug.guarding.api import GuardWarning

IMAGE, PROB = 1024, 4000  # bytes a sample
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def block(rt):
    with trtdebug.guard() as block:
        yield block


@pytest.mark.parametrize("profile", [0, 1])
def test_each_profile_is_checked_in_its_own_format_and_nothing_warns(trt, malloc, profile):
    formats = ["LINEAR", "CHW32"] if profile else ["CHW32", "LINEAR"]
    with warnings.catch_warnings(record=True) as warned, trtdebug.guard():
        warnings.simplefilter("always")
        context = trt.ICudaEngine(profiles=2, prob={"format": formats}).create_execution_context()
        context.set_optimization_profile_async(profile, 0)
        context.set_input_shape("image", (1, 256))
        context.set_tensor_address("image", malloc(IMAGE))
        context.set_tensor_address("prob", malloc(PROB))
        with pytest.raises(GuardError, match="needs 4,096 bytes"):
            context.execute_async_v3(0)
        context.set_optimization_profile_async(1 - profile, 0)
        context.set_input_shape("image", (1, 256))
        assert context.execute_async_v3(0)
    assert warned == []


def test_binding_lists(trt8, malloc):
    with trtdebug.guard() as block:
        context = trt8.ICudaEngine().create_execution_context()
        context.set_binding_shape(0, (1, 256))
        bindings = [malloc(IMAGE), malloc(PROB)]
        assert context.execute_v2(bindings)
        assert context.execute_async_v2(bindings=bindings, stream_handle=0)
        for wrong in (bindings[::-1], bindings[:1]):
            with pytest.raises(GuardError, match="output 'prob'"):
                context.execute_async_v2(wrong, 0)
    assert block.checked == 4


def test_a_profile_switched_by_the_property(trt8, malloc):
    before = vars(trt8.IExecutionContext)["active_optimization_profile"]
    with trtdebug.guard():
        context = trt8.ICudaEngine(profiles=2).create_execution_context()
        bindings = [malloc(IMAGE), malloc(PROB)]
        context.set_input_shape("image", (1, 256))
        assert context.execute_v2([*bindings, 0, 0])
        context.active_optimization_profile = 1
        context.set_input_shape("image", (1, 256))
        assert context.execute_v2([0, 0, *bindings])
        with pytest.raises(GuardError, match="input 'image' has no address"):
            context.execute_v2([*bindings, 0, 0])
    assert vars(trt8.IExecutionContext)["active_optimization_profile"] is before


@pytest.mark.parametrize(
    "call",
    [
        lambda context, batch, bindings: context.execute(batch, bindings),
        lambda context, batch, bindings: context.execute(bindings=bindings, batch_size=batch),
        lambda context, batch, bindings: context.execute_async(batch, bindings, 0),
        lambda context, batch, bindings: context.execute_async(batch, bindings=bindings, stream_handle=0),
    ],
)
def test_implicit_batch(trt8, block, malloc, call):
    context = trt8.ICudaEngine(implicit=True).create_execution_context()
    bindings = [malloc(8 * IMAGE), malloc(PROB)]
    assert call(context, 1, bindings)
    with pytest.raises(GuardError, match=r"'prob' needs 32,000 bytes for shape \(8, 1000\).*exactly batch 1"):
        call(context, 8, bindings)
    assert context.runs == 1
    assert context.execute_async(bindings=bindings, stream_handle=0)
    assert not context.set_binding_shape(0, (8, 256))  # the batch does not depend on it
    assert call(context, 8, [bindings[0], malloc(8 * PROB)])


def test_an_implicit_batch_input_may_be_broadcast(trt8, block, malloc):
    context = trt8.ICudaEngine(implicit=True).create_execution_context()
    assert context.execute(8, [malloc(IMAGE), malloc(8 * PROB)])
    with pytest.raises(GuardError, match="exactly batch 2"):
        context.execute(8, [malloc(2 * IMAGE), malloc(8 * PROB)])


def test_an_explicit_batch_engine_ignores_batch_size(trt8, block, malloc):
    context, bindings = trt8.ICudaEngine().create_execution_context(), [malloc(3 * IMAGE), malloc(PROB)]
    context.set_binding_shape(0, (1, 256))
    assert context.execute_async(8, bindings, 0)
    context.set_binding_shape(0, (3, 256))
    with pytest.raises(GuardError, match="exactly batch 1"):
        context.execute(1, bindings)


@pytest.mark.parametrize("profile", [0, 1])
def test_refused_binding_shape(trt8, block, malloc, profile):
    context = trt8.ICudaEngine(profiles=2, mask={"shape": (4,)}).create_execution_context()
    context.set_optimization_profile_async(profile, 0)
    image, bindings = 3 * profile, [0, 0, 0] * profile + [malloc(65 * IMAGE), malloc(65 * PROB), malloc(16)]
    context.set_binding_shape(image, (2, 256))
    assert context.execute_v2(bindings)
    context.set_binding_shape(binding=image, shape=(65, 256))
    context.set_binding_shape(image + 2, (4,))
    with pytest.raises(GuardError, match=r"refused shape \(65, 256\) for input 'image'.*test_releases.py"):
        context.execute_v2(bindings)
    context.set_binding_shape(image, (2, 256))
    context.set_binding_shape(3 - image, (2, 256))  # the other profile's: refused, to no effect
    assert context.execute_v2(bindings)
    if not context.set_binding_shape(image, (65, 256)):
        with pytest.warns(GuardWarning, match="refused"):
            assert context.execute_v2(bindings)


def test_refused_shape_tensor(trt8, block, malloc):
    size = {"shape": (1,), "dtype": "INT32", "location": "HOST"}
    context = trt8.ICudaEngine(size=size).create_execution_context()
    bindings = [malloc(IMAGE), malloc(PROB), 0]
    context.set_binding_shape(0, (1, 256))
    context.set_shape_input(2, [65])
    with pytest.raises(GuardError, match=r"refused shape \(65,\) for input 'size'"):
        context.execute_v2(bindings)
    context.set_shape_input(2, [1])
    assert context.execute_v2(bindings)


def argument_names(method):
    """pybind11 writes each overload's signature into the docstring."""
    signatures = re.findall(r"\(self: (.*)\) -> ", method.__doc__)
    return [re.findall(r", (\w+): (?!\d)", signature) for signature in signatures]


@pytest.mark.parametrize("module", ["tensorrt", "tensorrt_rtx"])
def test_the_stand_in_agrees_with_the_installed_bindings(module):
    releases = runpy.run_path(str(Path(__file__).with_name("fakes") / "releases.py"))
    try:
        real = importlib.import_module(module)
    except ImportError:
        pytest.skip(f"{module} is not installed")
    major, minor = real.__version__.split(".")[:2]
    release = (
        "rtx" if module == "tensorrt_rtx" else {"10": "10.3", "11": "11.1"}.get(major, f"{major}.{minor}")
    )
    if release not in releases["RELEASES"]:
        pytest.skip(f"TensorRT {release} has no stand-in")
    everything = [releases["tensorrt"](one) for one in releases["RELEASES"]]
    for kind in ("IExecutionContext", "ICudaEngine"):
        ours, theirs = getattr(releases["tensorrt"](release), kind), getattr(real, kind)
        names = {name for one in everything for name in vars(getattr(one, kind)) if name[0] != "_"}
        names |= {name for name in vars(theirs) if name.startswith(("execute", "enqueue"))}
        for name in names:
            if name == "get_aliased_input_tensor" and not hasattr(ours, name):
                continue  # it came in the middle of a major release
            assert hasattr(ours, name) == hasattr(theirs, name), name
            member = getattr(ours, name, None)
            if isinstance(member, property):
                assert bool(member.fset) == bool(getattr(theirs, name).fset), name
            elif member:
                parameters = list(inspect.signature(member).parameters)[1:]
                overloads = argument_names(getattr(theirs, name))
                assert parameters in overloads, name
                assert len(parameters) == max(map(len, overloads)), name
