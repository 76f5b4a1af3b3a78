# Each target sets up what it needs in .venv. `make help` lists them.

PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.installed
DEV_READY := .venv/.installed-dev
UNFINISHED := .venv/.unfinished

.PHONY: demo test lint soak bench live help
.NOTPARALLEL:

demo: $(READY)  ## Review six invented vendors with the local engine: no key needed
	$(BIN)/citebatch run jobs/vendor-review.toml
	@echo "Review the answers beside their sources: $(BIN)/citebatch serve jobs/vendor-review.toml"

test: $(DEV_READY) lint  ## Lint, type-check and test
	$(BIN)/pytest --numprocesses logical --maxprocesses 8 $(ARGS)

lint: $(DEV_READY)  ## Lint and type-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

soak: $(DEV_READY)  ## A thousand simulated nights with random faults
	NIGHTS=1000 $(BIN)/pytest --numprocesses auto tests/overnight/test_nights.py

bench: $(DEV_READY)  ## Bill, CPU and memory beside the alternatives, against the simulator
	$(BIN)/python -m benchmarks $(ARGS)

live: $(READY)  ## A few cents against the real service, with your key
	$(BIN)/python -m live $(ARGS)

help:  ## This list
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-6s %s\n", $$1, $$2}' Makefile

# pip treats a half-written package as installed, so an interrupted install starts again with a new environment.
# So does one in an environment that has another Python, or that uv created without pip.
define install
	@if [ -e $(UNFINISHED) ] || ! $(BIN)/python -m pip --version 2>/dev/null | grep -qF "(python $(PYTHON_VERSION))"; then \
		python=$$(PYTHON="$(PYTHON)" sh scripts/find-python) || exit 1; \
		rm -rf .venv && mkdir .venv && touch $(UNFINISHED) && "$$python" -m venv .venv; \
	fi
	@echo "Installing into .venv; the first time takes a minute or two."
	@touch $(UNFINISHED) && rm -f $(READY) $(DEV_READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable $(1)
	@rm $(UNFINISHED)
endef

$(READY): pyproject.toml .python-version $(BIN)/python
	$(call install,.)
	@touch $(READY)

$(DEV_READY): pyproject.toml .python-version $(BIN)/python
	$(call install,'.[dev]')
	@touch $(READY) $(DEV_READY)

# Absent at first, and again when the Python that it links to is removed.
$(BIN)/python:
