"""Run folders, their records, and the one function that runs many trainings."""
