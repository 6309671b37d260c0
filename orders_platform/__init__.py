"""Order files in, one trustworthy Delta table out. `orders_platform.api` is the Python interface."""
