"""A pretend CUDA card, for a torch that has none. Its values are real, so answers can be checked.

    with pretend_gpu() as card:
        ...  # choose_hardware() now says cuda

A tensor is on the card if its storage is tagged. A function mode turns `device="cuda"` into a
tagged copy and fakes `.device`. A dispatch mode spreads the tags, through the backward pass and the
optimiser too, and applies CUDA's rule against mixing devices. The card counts the times that the
host would wait for it, and can run out of memory. It has none of CUDA's kernels, rounding, autocast
lists or speed.
"""

import threading
import traceback
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

MEMORY = 16e9
aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
READS = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.nonzero, aten.equal}


def tensors_in(*things):
    return [each for each in tree_leaves(things) if isinstance(each, Tensor)]


def tag_of(tensor, name):
    with torch._C.DisableTorchFunction():
        if tensor.layout != torch.strided:
            return None
        return getattr(tensor.untyped_storage(), name, None)


def place(tensor):
    """The card that the tensor is on, or `None`."""
    return tag_of(tensor, "card")


def card_named(device):
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    return torch.device("cuda", device.index or 0) if device.type == "cuda" else None


class Card:
    def __init__(self):
        self.memory, self.used, self.peak = MEMORY, 0, 0
        self.waits = Counter()
        """By their cause and the line that made them."""
        self.has_failed = False
        """Once set, everything on the card raises, as it does after a fault in a kernel."""
        self.current = None
        """Where tensors go that C++ makes in the middle of an operation."""

    def check(self):
        if self.has_failed:
            raise torch.AcceleratorError("CUDA error: device-side assert triggered\nMore advice.")

    def hold(self, tensor, device):
        if device:
            self.check()
        if device and not place(tensor):
            storage = tensor.untyped_storage()
            if self.used + storage.nbytes() > self.memory:
                raise torch.OutOfMemoryError("CUDA out of memory (pretend).")
            storage.card = device
            self._count(storage.nbytes())
            weakref.finalize(storage, self._count, -storage.nbytes())
        return tensor

    def _count(self, size):
        self.used += size
        self.peak = max(self.peak, self.used)

    def wait(self, cause):
        for frame, line in traceback.walk_stack(None):
            path = Path(frame.f_code.co_filename)
            if path != Path(__file__) and "torch" not in path.parts:
                self.waits[f"{cause} at {path.name}:{line}"] += 1
                return


class Functions(TorchFunctionMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, func, types, args=(), kwargs=None):
        card, kwargs = self.card, dict(kwargs or {})
        if func in (torch.device, torch._C._nn._parse_to):
            return func(*args, **kwargs)
        if func is Tensor.pin_memory:
            pinned = args[0].clone()
            pinned.untyped_storage().pinned = True
            return pinned
        if func in (Tensor.to, Tensor.cpu, Tensor.cuda):
            return self.move(func, args[0], args[1:], kwargs)
        here = next(filter(None, map(place, tensors_in(args, kwargs))), None)
        if here:
            if func == Tensor.device.__get__:
                return here
            if func in (Tensor.is_cuda.__get__, Tensor.is_cpu.__get__):
                return func == Tensor.is_cuda.__get__
            if func in (Tensor.numpy, Tensor.__array__):
                raise TypeError(f"can't convert {here} device type tensor to numpy.")
            if func is Tensor.tolist:
                card.wait("read")
            if func is Tensor.new_tensor and "device" not in kwargs:
                return self.move(Tensor.to, func(*args, **kwargs), (here,), {})
        if kwargs.get("device") is not None and (here := card_named(kwargs["device"])):
            kwargs["device"] = "cpu"
            if func in (torch.tensor, torch.as_tensor):
                return self.move(Tensor.to, func(*args, **kwargs), (here,), {})
        before, card.current = card.current, here
        try:
            return func(*args, **kwargs)
        finally:
            card.current = before

    def move(self, func, tensor, args, kwargs):
        device, dtype, non_blocking = "cpu" if func is Tensor.cpu else "cuda", None, False
        copy = kwargs.pop("copy", False)
        if func is Tensor.to and args and isinstance(args[0], Tensor):
            device, dtype = place(args[0]) or "cpu", args[0].dtype
        elif func is Tensor.to:
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        source = place(tensor)
        target = source if device is None else card_named(device)
        if target == source:
            real = device if device is not None and not target else tensor.device
            return tensor.to(real, dtype or tensor.dtype, copy=copy)
        # CUDA promises to queue a copy only from pinned memory.
        if not (non_blocking and tag_of(tensor, "pinned")):
            self.card.wait("upload" if target else "download")
        with _disable_current_modes():
            moved = tensor.to(dtype or tensor.dtype, copy=True)
        return self.card.hold(moved, target)


class Operators(TorchDispatchMode):
    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            card, kind, given = self.card, func.overloadpacket, tensors_in(args, kwargs)
            if kind is aten.lift_fresh:  # a Python list as an index
                return args[0]
            if kind is aten.copy_ or (kind in INDEXING and place(args[0])):
                if len({place(each) for each in given if each.dim()}) > 1:
                    card.wait("copy")
                given = given[:1]
            # A single number on the CPU may join tensors on a card.
            places = {place(each) for each in given if each.dim() or place(each)}
            if len(places) > 1:
                raise RuntimeError(f"Expected all tensors to be on the same device: {func}")
            here = next(iter(places), None) if given else card.current
            if here and kind in READS:
                card.wait("read")
            result = func(*args, **(kwargs or {}))
            for each in tensors_in(result):
                card.hold(each, here)
            return result


@contextmanager
def pretend_gpu(capability=(8, 0)):
    """By default an A100. The kernels that torch seems to have are a CUDA 13 build's."""
    card = Card()
    group, autocast = torch._C._group_tensors_by_device_and_dtype, torch.autocast.__init__
    run_thread = threading.Thread.run

    def group_by_place(lists, *rest):
        groups = group(lists, *rest).items()
        return {(place(some[0][0][0]) or device, dtype): some for (device, dtype), some in groups}

    def autocast_on_cpu(self, device_type, *args, **kwargs):
        autocast(self, "cpu" if device_type == "cuda" else device_type, *args, **kwargs)

    def limit_memory(share, device=None):
        card.memory = share * MEMORY

    def run_with_card(thread):  # torch keeps modes by thread
        with Functions(card), Operators(card):
            run_thread(thread)

    fakes = {
        "tabqa_bench.running.hardware.gpu_count": lambda: 1,
        "torch.cuda.device": lambda device: nullcontext(),
        "torch.cuda.is_bf16_supported": lambda including_emulation=True: (
            capability >= (8, 0) or including_emulation
        ),
        "torch.cuda.get_arch_list": lambda: ["sm_75", "sm_80", "sm_90", "sm_120", "compute_120"],
        "torch.cuda.get_device_capability": lambda device: capability,
        "torch.cuda.memory_reserved": lambda device: card.peak,
        "torch.cuda.synchronize": lambda device=None: card.check(),
        "torch.cuda.get_device_name": lambda device=None: "pretend card",
        "torch.cuda.get_device_properties": lambda device: SimpleNamespace(total_memory=MEMORY),
        "torch.cuda.set_per_process_memory_fraction": limit_memory,
        "torch.cuda.amp.common.amp_definitely_not_available": lambda: False,
        "torch._C._group_tensors_by_device_and_dtype": group_by_place,
        "torch.autocast.__init__": autocast_on_cpu,
        "threading.Thread.run": run_with_card,
    }
    with ExitStack() as stack:
        for name, fake in fakes.items():
            stack.enter_context(patch(name, fake))
        stack.enter_context(Functions(card))
        stack.enter_context(Operators(card))
        yield card
