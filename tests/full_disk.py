import resource
from contextlib import contextmanager


@contextmanager
def file_size_limit(size):
    """Writes past it fail in the kernel, as on a full disk. Python ignores the signal."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
