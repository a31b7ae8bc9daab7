PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
# Each test process imports the SDKs anew, which is slow without bytecode.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest --dist=loadfile --no-loadscope-reorder

.PHONY: run test test-all lint messages requirements

run: .venv/installed
	@exec $(BIN)/python manage.py demo --port $(PORT)

test: .venv/installed-dev
	$(PYTEST) --numprocesses=2 -m "not slow" $(ARGS)

# These tests often wait for a server, so a third process fills the gaps.
test-all: test
	$(PYTEST) --numprocesses=3 -m slow $(ARGS)
	TEST_DATABASE=postgresql $(PYTEST) --numprocesses=3 --only-database-tests $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# Gathers marked text into the catalogue, and compiles it. It needs gettext.
messages: .venv/installed
	$(BIN)/python manage.py makemessages --all
	$(BIN)/python manage.py compilemessages --ignore .venv

# Pins the ranges in pyproject.toml, for every platform.
requirements: | .venv/installed-dev
	$(BIN)/uv pip compile --universal --python-version 3.11 --no-header --no-annotate -q \
		pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --universal --python-version 3.11 --no-header --no-annotate -q \
		pyproject.toml --extra dev --constraint requirements.txt -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sayso needs Python 3.11 or later. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	@echo "Installing Sayso's dependencies. This happens once."
	@$(BIN)/python -m pip install --quiet --requirement requirements.txt
	@touch $@

.venv/installed-dev: requirements-dev.txt | $(BIN)/python
	@echo "Installing the test dependencies. This happens once."
	@$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@ .venv/installed
