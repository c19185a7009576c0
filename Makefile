# Needs only Python 3.11 or later. If uv is missing, it is fetched into .tools.
UV := $(shell command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1 && command -v uv || echo .tools/bin/uv)
PYTHON ?= python3

# Tests that need no real model, no server and no PostgreSQL.
QUICK := tests/text tests/graph tests/reward tests/corpus/test_chunking.py tests/corpus/test_search.py \
  tests/app/runs/test_runs.py tests/app/reviews/test_reviews.py tests/app/auth/test_roles.py \
  tests/app/db tests/surface tests/test_docs.py

.PHONY: demo quick test lint surface drill tune-extra

demo: $(UV)
	$(UV) run hintgate demo $(ARGS)

quick: $(UV)
	$(UV) run pytest -n 2 -k 'not postgresql' $(QUICK) $(ARGS)

test: $(UV)
	$(UV) run pytest -n 2 $(ARGS)

surface: $(UV)
	$(UV) run python -m tests.surface.update

drill: $(UV)
	$(UV) run python -m tests.drill $(ARGS)

tune-extra: $(UV)
	$(UV) sync --inexact $(UV_OPTIONS)
	$(UV) pip install $(UV_OPTIONS) $(PIP_OPTIONS) --editable '.[tune]'

lint: $(UV)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run mypy
	$(UV) run lint-imports

# Some Pythons come with pip but no venv, and others with venv but no pip.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv \
	  || ($(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv) \
	  || { echo "This Python has neither pip nor venv. Install one (python3-pip), or uv."; false; }
