"""The thread limits of BLAS and OpenMP, which a fit changes and must put back."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_BLAS_LOCK = threading.Lock()


@cache
def _libraries(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


def limit_openmp(n_threads: int) -> AbstractContextManager:
    """Limit this thread's XGBoost at once, and until the context ends if it is used as one.

    XGBoost's own `config_context` cannot put an unset limit back.
    """
    return _libraries("openmp").limit(limits=n_threads)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS has one limit for the whole process, so of overlapping fits only the first sets it.

    A later one would take that limit for the user's own, and put it back for good.
    """
    with ExitStack() as stack:
        if _BLAS_LOCK.acquire(blocking=False):
            stack.callback(_BLAS_LOCK.release)
            stack.enter_context(_libraries("blas").limit(limits=1))
        yield
