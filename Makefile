# Each target makes .venv, with the versions in constraints.txt, and installs what it needs.
PYTHON ?= python3
BIN := .venv/bin
SUPPORTED := 3.11 3.12 3.13 3.14

.PHONY: demo test lint

demo: .venv/.base
	$(BIN)/keras-radar train itavit --recipe quick --out runs/demo --overwrite

# JAX runs every test. The other backends run those of the layers, the models and the trainer.
test: lint
	KERAS_BACKEND=jax $(BIN)/pytest -q -n 2 --dist loadfile
	KERAS_BACKEND=tensorflow $(BIN)/pytest -q -n 2 --dist loadfile -m every_backend
	KERAS_BACKEND=torch $(BIN)/pytest -q -n 2 --dist loadfile -m every_backend

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/deptry .
	$(BIN)/lint-imports --no-logo

$(BIN)/python:
	@found=$$($(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])'); \
	case " $(SUPPORTED) " in *" $$found "*) ;; *) \
	  echo "keras-radar needs one of Python $(SUPPORTED), but $(PYTHON) is $${found:-missing}." \
	    "Install one, and name it: make PYTHON=python$(lastword $(SUPPORTED)) $(MAKECMDGOALS)" >&2; \
	  exit 1;; \
	esac
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/.base
