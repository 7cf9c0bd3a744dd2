"""A Stan program and its data in, draws out. Nothing here knows of agreement.

Both engines run in a worker process (`worker.py`), which imports this folder but not the rest of the
package: keep pandas, xarray and SciPy out of it.
"""
