"""A stand-in for CuPy that computes with NumPy, and refuses what a GPU would refuse.

It allows no implicit conversion to the host, no mixing with NumPy arrays or lists, no work on
another GPU's array or on one that another stream is writing, and only functions, methods and
keywords that the real CuPy has. It counts what crosses in each direction.
"""

import json
import operator
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import scipy.fft
import xgboost

from tests import strict_cuda

FUNCTIONS = """
abs add arange argmax argmin argpartition argsort ascontiguousarray bincount broadcast_to clip
concatenate copysign cumsum diff einsum empty empty_like exp expm1 flatnonzero floor full full_like
hstack isfinite isinf isnan log log1p log2
maximum median minimum nan_to_num nextafter ones ones_like
partition percentile repeat rint searchsorted sort sqrt stack take_along_axis tile triu unique where
zeros zeros_like
""".split()  # noqa: SIM905
METHODS = """
all any argmax argmin argsort astype clip copy cumsum max mean min ravel repeat reshape round std
sum take transpose var view
""".split()  # noqa: SIM905
DTYPES = "bool_ float32 float64 int8 int32 int64 intp uint8 uint16".split()  # noqa: SIM905
KEYWORDS = {"axis", "copy", "dtype", "keepdims", "minlength", "order", "side", "nan", "norm"}
TAKE_SEQUENCES = {"concatenate", "hstack", "stack"}
BINARY = "add sub mul truediv floordiv mod pow matmul and or xor".split()  # noqa: SIM905
# A GPU's generator is not the CPU's, so one seed draws other rows and columns there.
GPU_SEED_MASK = 0x5EED
MAX_BLOCKED_TERMS = 2**13  # In shorter sums the order is harmless, and slow to imitate.

traffic = SimpleNamespace(
    to_device=[],  # the bytes of each transfer
    to_host=[],
    host_copies=[],  # the bytes of each copy that CuPy makes on the host before an upload
    counted_bins=[],  # the bins of each unweighted bincount, whose scratch memory grows with them
    summed_terms=[],  # how many terms each float32 matrix product adds in order
)
broken = set()  # names that fail as they do without their CUDA library, such as "__matmul__"
_pinned_pool = strict_cuda.PinnedPool()


def _unwrap(value):
    if isinstance(value, ndarray):
        value._write.check_readable()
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
        if name in broken:
            raise ImportError(f"The CUDA library behind {name} cannot be loaded")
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

    def __init__(self, data, write=None):
        if data.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {data.dtype}")
        self._data, self._write = data, write or strict_cuda.Write()

    def __array__(self, *args, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_function__(self, function, *_):
        raise TypeError(f"numpy.{function.__name__} was given a device array")

    def __reduce__(self):
        return _unpickle_with_cupy, (self.get(),)

    @property
    def device(self):
        return strict_cuda.Device(self._write.device)

    def get(self):
        with self.device:
            data = _unwrap(self).copy()
            strict_cuda.current_stream().synchronize()
        traffic.to_host.append(data.nbytes)
        return data

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, ndarray) for part in parts):
            return _wrap(_unwrap(self)[_unwrap(key)])
        # A view launches nothing, so any GPU and stream may take one.
        return ndarray(np.asarray(self._data[_unwrap(key)]), self._write)

    def __setitem__(self, key, value):
        _unwrap(self)[_unwrap(key)] = _unwrap(value)

    def __iter__(self):
        return (self[k] for k in range(len(self)))

    @property
    def T(self):
        return ndarray(self._data.T, self._write)


for _name in ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size"):
    setattr(ndarray, _name, property(operator.attrgetter(f"_data.{_name}")))
for _name in ("bool", "float", "int", "len"):
    _cast = {"bool": bool, "float": float, "int": int, "len": len}[_name]
    setattr(ndarray, f"__{_name}__", lambda self, cast=_cast: cast(self._data))
_special = [*"eq ne lt le gt ge neg abs invert".split(), *BINARY]  # noqa: SIM905
_special += [side + name for name in BINARY for side in "ri"]
for _name in METHODS + [f"__{name}__" for name in _special]:
    setattr(ndarray, _name, _strict(getattr(np.ndarray, _name), _name))


def _matmul(first, second):
    """Adds long float32 rows in order, as cuBLAS may. NumPy's blocks would hide the rounding."""
    if np.result_type(first, second) != np.float32:
        return first @ second
    traffic.summed_terms.append(first.shape[-1])
    if first.shape[-1] <= MAX_BLOCKED_TERMS or first.ndim != 2 or second.ndim != 2:
        return first @ second
    return np.array([(row * second.T).cumsum(axis=1)[:, -1] for row in first])


ndarray.__matmul__ = ndarray.dot = _strict(_matmul, "__matmul__")


def _unpickle_with_cupy(data):
    """CuPy pickles through the host, and unpickles onto the current GPU: it needs one."""
    cupy = sys.modules.get("cupy")
    if getattr(cupy, "ndarray", None) is not ndarray:
        raise strict_cuda.CUDARuntimeError("A device array cannot be unpickled without a GPU")
    return cupy.asarray(data)


def asarray(value, dtype=None):
    if isinstance(value, ndarray):
        with value.device:
            data = _unwrap(value)
        return ndarray(np.asarray(data, dtype))
    data = np.array(value, dtype, order="K")
    traffic.to_device.append(data.nbytes)
    if isinstance(value, np.ndarray) and not value.flags.forc:
        traffic.host_copies.append(data.nbytes)
    if not strict_cuda.is_pinned(value):
        _pinned_pool.n_blocks += 1
        traffic.host_copies.append(data.nbytes)
    return ndarray(data)


def _bincount(labels, weights=None, minlength=0):
    counts = np.bincount(labels, weights, minlength)
    if weights is None:
        traffic.counted_bins.append(len(counts))
    return counts


def _generator(seed):
    """CuPy's has no `permuted`, `permutation` or `choice`."""
    return SimpleNamespace(random=_strict(np.random.default_rng(seed).random))


def module():
    """A fresh stand-in, in which nothing is broken and nothing has crossed."""
    for record in (broken, *vars(traffic).values()):
        record.clear()
    _pinned_pool.free_all_blocks()
    cupy = ModuleType("cupy")
    for name in FUNCTIONS:
        setattr(cupy, name, _strict(_bincount if name == "bincount" else getattr(np, name), name))
    for name in DTYPES:
        setattr(cupy, name, getattr(np, name))
    cupy.ndarray, cupy.asarray = ndarray, asarray
    cupy.random = SimpleNamespace(default_rng=_generator)
    pool = strict_cuda.MemoryPool()
    cupy.cuda = strict_cuda.module(_pinned_pool)
    cupy.get_default_memory_pool = lambda: pool
    cupy.get_default_pinned_memory_pool = lambda: _pinned_pool
    return cupy


def fft_module():
    """The stand-in for cupyx.scipy.fft."""
    return SimpleNamespace(dct=_strict(scipy.fft.dct, "dct"))


def _device_name(data):
    return f"cuda:{data.device.id}" if isinstance(data, ndarray) else "cpu"


class QuantileDMatrix(xgboost.QuantileDMatrix):
    """Takes device arrays, and remembers their GPU."""

    def __init__(self, data, label=None, *, weight=None, base_margin=None, **others):
        self.device_name = _device_name(data)
        if isinstance(data, ndarray):
            data, label, weight, base_margin = _unwrap((data, label, weight, base_margin))
        super().__init__(data, label, weight=weight, base_margin=base_margin, **others)


class Booster(xgboost.Booster):
    """Works on the CPU, after checking that its data is on the device that it was given."""

    _device = "cpu"
    _seed = 0

    def __init__(self, params=None, cache=None, model_file=None):
        super().__init__(None, cache, model_file)
        self.set_param(params or {})  # XGBoost 3.5's constructor goes round that method.
        for matrix in cache or ():
            self._check_holds(getattr(matrix, "device_name", "cpu"))

    def set_param(self, params, value=None):
        pairs = [(params, value)] if isinstance(params, str) else params
        pairs = list(pairs.items() if isinstance(pairs, dict) else pairs)
        given = dict(pairs)
        self._device = given.get("device", self._device)
        self._seed = given.get("seed", given.get("random_state", self._seed))
        if self._device != "cpu" or "device" in given:
            seed = self._seed if self._device == "cpu" else int(self._seed) ^ GPU_SEED_MASK
            pairs = [pair for pair in pairs if pair[0] not in ("device", "seed", "random_state")]
            pairs += [("device", "cpu"), ("seed", seed)]
        super().set_param(pairs)

    def boost(self, matrix, iteration, *, grad=None, hess=None, **others):
        if grad is not None:
            self._check_holds(_device_name(grad))
            grad, hess = (_unwrap(a) if isinstance(a, ndarray) else a for a in (grad, hess))
        super().boost(matrix, iteration, grad=grad, hess=hess, **others)

    def save_config(self):
        config = json.loads(super().save_config())
        config["learner"]["generic_param"]["device"] = self._device
        return json.dumps(config)

    def predict(self, data, *args, **others):
        """Predictions for a matrix come back to the host, whatever its device."""
        self._check_holds(getattr(data, "device_name", "cpu"))
        predictions = super().predict(data, *args, **others)
        if self._device != "cpu":
            traffic.to_host.append(predictions.nbytes)
        return predictions

    def inplace_predict(self, data, *, base_margin=None, **others):
        """Predictions for a device array stay on its GPU."""
        self._check_holds(_device_name(data))
        if not isinstance(data, ndarray):
            return super().inplace_predict(data, base_margin=base_margin, **others)
        data, base_margin = _unwrap((data, base_margin))
        return ndarray(super().inplace_predict(data, base_margin=base_margin, **others))

    def _check_holds(self, device_name):
        # XGBoost itself only warns, and copies the data across at every call.
        assert device_name == self._device, "data and booster are on different devices"
