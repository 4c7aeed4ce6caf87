"""Print the extras that suit this machine: JupyterLab, and the CUDA build that its driver runs."""

from vidlab.doctor import driver_cuda_version

major, _ = driver_cuda_version() or (0, "")
print(f"lab,cuda{min(major, 13)}" if major >= 12 else "lab")
