PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A second environment, to show that torch needs no TensorFlow.
BARE := $(VENV)-no-tensorflow
DEMO := runs/demo
# The releases that the tests have run with.
TORCH ?= torch==2.13.0
JAX ?= jax==0.10.2
# The tests start many processes, and each would compile the zoo anew.
unexport PYTHONDONTWRITEBYTECODE
BARE_TEST_TOOLS := pytest hypothesis matplotlib playwright ctranslate2 "transformers>=5.27,<5.28" \
	libretranslatepy soundfile soxr openpyxl pysubs2 translate-toolkit
# Each test process keeps to one core, so that two can run side by side.
PYTEST = TF_CPP_MIN_LOG_LEVEL=3 OMP_NUM_THREADS=1 $(BIN)/pytest -q
# The slowest of the tests that run once are a job of their own.
RUNS := tests/training tests/backends

.PHONY: demo docs tutorial-page benchmark test lint test-once test-runs test-tensorflow test-jax test-torch test-torch-with-tf

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-test: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable ".[test]" "$(TORCH)" "$(JAX)"
	touch $@ $(VENV)/.installed

$(BARE)/.installed: pyproject.toml requirements-no-tensorflow.txt
	$(PYTHON) -m venv $(BARE)
	$(BARE)/bin/pip install --quiet --no-compile -r requirements-no-tensorflow.txt "$(TORCH)" $(BARE_TEST_TOOLS)
	$(BARE)/bin/pip install --quiet --no-deps "keras-hub==0.32.*" --editable .
	! $(BARE)/bin/pip show --quiet tensorflow 2>/dev/null
	touch $@

demo: $(VENV)/.installed
	printf 'Where is the station?\nI am hungry.\nWe will meet again tomorrow.\n' \
		| $(BIN)/zoo translate --preset=transformer_tiny_ende
	$(BIN)/python train.py --output_dir=$(DEMO)
	echo "three hundred forty-two" | $(BIN)/zoo translate --preset=$(DEMO)/preset
	$(BIN)/python eval.py --preset=$(DEMO)/preset --dataset=numbers_ende

$(VENV)/.installed-docs: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[docs]"
	touch $@

docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build --strict

tutorial-page: $(VENV)/.installed-test
	$(BIN)/python docs/render_tutorial.py

benchmark: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.window

test:
	$(MAKE) --jobs=2 --output-sync lint $(BARE)/.installed
	$(MAKE) --jobs=2 --output-sync --keep-going test-once test-runs test-tensorflow test-torch test-jax test-torch-with-tf

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-once: $(VENV)/.installed-test
	KERAS_BACKEND=tensorflow $(PYTEST) -m "any_backend and not on_torch" $(addprefix --ignore=,$(RUNS))

test-runs: $(VENV)/.installed-test
	KERAS_BACKEND=tensorflow $(PYTEST) -m any_backend $(RUNS)

test-tensorflow test-jax: test-%: $(VENV)/.installed-test
	KERAS_BACKEND=$* $(PYTEST) -m "not any_backend"

test-torch: BIN = $(BARE)/bin
test-torch: $(BARE)/.installed
	KERAS_BACKEND=torch $(PYTEST) -m "not any_backend and not needs_tensorflow"

test-torch-with-tf: $(VENV)/.installed-test
	KERAS_BACKEND=torch $(PYTEST) -m "on_torch or (not any_backend and needs_tensorflow)"
