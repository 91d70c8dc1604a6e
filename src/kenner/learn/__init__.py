"""What all learning shares: the PyTorch loop, linear fits, calibration, checkpoints, processes."""
