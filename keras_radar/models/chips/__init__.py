"""The models for SAR chips, a file each."""
