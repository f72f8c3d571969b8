from toys import cpu_only  # noqa: F401
