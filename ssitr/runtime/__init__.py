"""Compiling, threads and Dask."""
