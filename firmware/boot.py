try:  # Stopline brakes the motors after any reset; keep this first.
    import stopline.boot  # noqa: F401
except ImportError:
    pass
