"""How the presets are made: `python -m presets --help`."""
