"""What the active backend computes on, and what follows from that."""

import keras

from keras_radar.errors import check_choice
from keras_radar.io.memory import memory_bytes

# AMD's GPUs with bfloat16 matrix units: Instinct from MI100 on, and Radeon from RDNA 3 on.
_AMD_WITH_BFLOAT16 = ("gfx908", "gfx90a", "gfx94", "gfx95", "gfx11", "gfx12")


def accelerator() -> str | None:
    """Returns the name of the GPU or TPU in use, or `None` on a CPU."""
    if keras.backend.backend() == "jax":
        import jax

        device = jax.local_devices()[0]
        return None if device.platform == "cpu" else device.device_kind
    if keras.backend.backend() == "torch":
        import torch

        device = keras.ops.zeros(()).device
        if device.type == "cuda":
            return torch.cuda.get_device_name(device)
        return None if device.type == "cpu" else device.type
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    return tf.config.experimental.get_device_details(gpus[0]).get("device_name") if gpus else None


def count() -> int:
    """Returns the number of devices that members are shared out among."""
    return len(keras.distribution.list_devices()) if keras.backend.backend() == "jax" else 1


def describe_device() -> str:
    """Returns the backend and the device, in words."""
    return f"{keras.backend.backend()} on {accelerator() or 'CPU'}"


def check_precision(precision: str) -> None:
    """Raises `OptionError` unless the trainer takes this precision."""
    check_choice("precision", precision, ("auto", "float32", "mixed_bfloat16"))


def fast_precision() -> str:
    """Returns `"mixed_bfloat16"` where the device multiplies in it natively, else `"float32"`."""
    backend, on_cpu = keras.backend.backend(), accelerator() is None
    if on_cpu and backend != "torch":
        return "float32"  # Their CPU kernels are slower in bfloat16, even where it is native.
    if backend == "jax":
        import jax

        device = jax.local_devices()[0]
        native = _has_bfloat16(str(getattr(device, "compute_capability", "")))
        native |= device.platform == "tpu"
    elif backend == "torch":
        import torch

        if on_cpu:
            native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        elif torch.cuda.is_available():
            gpu = torch.cuda.get_device_properties()
            native = _has_bfloat16(gpu.gcnArchName if torch.version.hip else str(gpu.major))
        else:
            native = False
    else:
        import tensorflow as tf

        details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
        native = details.get("compute_capability", (0, 0)) >= (8, 0)
    return "mixed_bfloat16" if native else "float32"


def _has_bfloat16(architecture: str) -> bool:
    """Takes NVIDIA's compute capability, such as "8.6", or AMD's name, such as "gfx942"."""
    major = architecture.partition(".")[0]
    return int(major) >= 8 if major.isdecimal() else architecture.startswith(_AMD_WITH_BFLOAT16)


def device_memory_bytes() -> int:
    """Returns the memory that JAX may use on one device."""
    import jax

    statistics = jax.local_devices()[0].memory_stats() or {}
    return statistics.get("bytes_limit") or memory_bytes() // 2
