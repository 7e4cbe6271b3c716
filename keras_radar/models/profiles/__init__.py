"""The models for range profiles, a file each."""
