PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: lab test test-peers check bundle chromium

lab: $(BIN)/uv
	$(INSTALL) --editable '.[lab]'
	$(INSTALL) --editable ".[$$($(BIN)/python -m scripts.extras)]"
	$(BIN)/vidlab lab notebooks/quickstart.ipynb

test: .venv/dev chromium
	$(BIN)/pytest $(ARGS)

# The tests that need PyTorch, JAX or TensorFlow, which are too large for every run.
test-peers: .venv/dev
	$(INSTALL) torch jax tensorflow
	$(BIN)/pytest tests/test_dlpack.py tests/test_tfrecord.py tests/test_notebooks.py

check: .venv/dev js/node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix js run --silent check

bundle: js/node_modules
	npm --prefix js run --silent build

chromium: .venv/dev
	@$(BIN)/python -m scripts.get_chromium

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "vidlab needs Python 3.11 or later: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	$(INSTALL) --editable ".[$$($(BIN)/python -m scripts.extras)]"
	touch $@

js/node_modules: js/package.json js/package-lock.json
	@command -v npm > /dev/null || { echo "The front end's tools need Node.js 20 or later."; exit 1; }
	npm --prefix js ci --silent
	touch $@
