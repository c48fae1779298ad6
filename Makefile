PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: install demo serve test lint bench docs lock

install: $(READY)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Cropline needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q api cli migrations services worker
	touch $@

demo: $(READY)
	$(BIN)/cropline demo

serve: $(READY)
	exec $(BIN)/cropline serve $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=loadscope $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

docs: $(READY)
	$(BIN)/python -m cropline_cli.reference docs/reference

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra test --no-header --no-annotate pyproject.toml -o requirements.lock
