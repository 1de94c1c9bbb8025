"""A stand-in for CuPy that computes with NumPy, and refuses what a GPU would refuse.

It allows no implicit conversion to the host, no mixing with NumPy arrays or lists, and only
functions, methods and keywords that the real CuPy has. It counts what crosses in each direction.
"""

import json
import operator
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace

import numpy as np
import xgboost

FUNCTIONS = """
abs add arange argmax argmin argpartition argsort ascontiguousarray bincount broadcast_to clip
concatenate copysign cumsum diff einsum empty empty_like exp flatnonzero full full_like hstack
isfinite isinf isnan log log1p maximum median minimum nan_to_num nextafter ones ones_like partition
percentile repeat rint searchsorted sort sqrt stack take_along_axis tile triu unique where zeros
zeros_like
""".split()  # noqa: SIM905
METHODS = """
all any argmax argmin argsort astype clip copy cumsum max mean min ravel repeat reshape round std
sum take transpose var view
""".split()  # noqa: SIM905
DTYPES = "bool_ float32 float64 int8 int32 int64 intp uint8 uint16".split()  # noqa: SIM905
KEYWORDS = {"axis", "copy", "dtype", "keepdims", "minlength", "order", "side", "nan"}
TAKE_SEQUENCES = {"concatenate", "hstack", "stack"}
BINARY = "add sub mul truediv floordiv mod pow matmul and or xor".split()  # noqa: SIM905

traffic = SimpleNamespace(to_device=[], to_host=[])  # the bytes of each transfer


def _unwrap(value):
    if isinstance(value, ndarray):
        return value._data
    if isinstance(value, np.ndarray | list):
        raise TypeError(f"Unsupported type {type(value)} beside a device array")
    return tuple(map(_unwrap, value)) if isinstance(value, tuple) else value


def _wrap(value):
    if isinstance(value, tuple):
        return tuple(map(_wrap, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _strict(function, name=""):
    def call(*args, **keywords):
        if unknown := keywords.keys() - KEYWORDS:
            raise TypeError(f"CuPy's {name} has no keyword {unknown}")
        if name in TAKE_SEQUENCES:
            args = (tuple(args[0]), *args[1:])
        with np.errstate(all="ignore"):
            return _wrap(function(*map(_unwrap, args), **keywords))

    return call


class ndarray:
    __array_ufunc__ = None
    __array_priority__ = 100
    __hash__ = None
    device = SimpleNamespace(id=0)

    def __init__(self, data):
        if data.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {data.dtype}")
        self._data = data

    def __array__(self, *args, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_function__(self, function, *_):
        raise TypeError(f"numpy.{function.__name__} was given a device array")

    def __reduce__(self):
        raise TypeError("A device array cannot be unpickled without a GPU")

    def get(self):
        traffic.to_host.append(self._data.nbytes)
        return self._data.copy()

    def __getitem__(self, key):
        return _wrap(self._data[_unwrap(key)])

    def __setitem__(self, key, value):
        self._data[_unwrap(key)] = _unwrap(value)

    def __iter__(self):
        return (self[k] for k in range(len(self)))

    @property
    def T(self):
        return ndarray(self._data.T)


for _name in ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size"):
    setattr(ndarray, _name, property(operator.attrgetter(f"_data.{_name}")))
for _name in ("bool", "float", "int", "len"):
    _cast = {"bool": bool, "float": float, "int": int, "len": len}[_name]
    setattr(ndarray, f"__{_name}__", lambda self, cast=_cast: cast(self._data))
_special = [*"eq ne lt le gt ge neg abs invert".split(), *BINARY]  # noqa: SIM905
_special += [side + name for name in BINARY for side in "ri"]
for _name in METHODS + [f"__{name}__" for name in _special]:
    setattr(ndarray, _name, _strict(getattr(np.ndarray, _name), _name))


def asarray(value, dtype=None):
    if isinstance(value, ndarray):
        return ndarray(np.asarray(value._data, dtype))
    data = np.array(value, dtype, order="K")
    traffic.to_device.append(data.nbytes)
    return ndarray(data)


class _Device(nullcontext):
    mem_info = (16 * 2**30, 16 * 2**30)


def module():
    cupy = ModuleType("cupy")
    for name in FUNCTIONS:
        setattr(cupy, name, _strict(getattr(np, name), name))
    for name in DTYPES:
        setattr(cupy, name, getattr(np, name))
    cupy.ndarray, cupy.asarray = ndarray, asarray
    cupy.cuda = SimpleNamespace(Device=_Device, runtime=SimpleNamespace(getDeviceCount=lambda: 1))
    pool = SimpleNamespace(
        free_bytes=int, used_bytes=int, get_limit=int, free_all_blocks=lambda: None
    )
    cupy.get_default_memory_pool = lambda: pool
    return cupy


class QuantileDMatrix(xgboost.QuantileDMatrix):
    """Takes device arrays, and remembers that it did."""

    def __init__(self, data, label=None, *, weight=None, **others):
        self.on_device = isinstance(data, ndarray)
        if self.on_device:
            data, label, weight = _unwrap((data, label, weight))
        super().__init__(data, label, weight=weight, **others)


class Booster(xgboost.Booster):
    """Trains on the CPU, after checking that its data is on the device that it was given."""

    def __init__(self, params=None, cache=None, model_file=None):
        self._device = (params or {}).get("device", "cpu")
        for matrix in cache or ():
            on_device = getattr(matrix, "on_device", False)
            assert on_device == (self._device != "cpu"), "data and booster are on different devices"
        super().__init__(params and {**params, "device": "cpu"}, cache, model_file)

    def save_config(self):
        config = json.loads(super().save_config())
        config["learner"]["generic_param"]["device"] = self._device
        return json.dumps(config)
