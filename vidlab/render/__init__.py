"""Turning sources and passes into pixels, on the CPU or with CUDA. Reads plans only."""
