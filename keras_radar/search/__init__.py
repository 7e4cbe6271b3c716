"""The grid search: grids, and KerasTuner's tuner, oracle, chief and workers."""
