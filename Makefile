# Every target makes .venv first, with the project installed in it for editing.

PYTHON ?= python3
CFLAGS ?= -O2 -Wall -Wextra
DIST ?= dist

BIN := .venv/bin
INSTALLED := .venv/installed
# The examples need few of the tools, so they have a quicker installation.
INSTALLED_FOR_DEMOS := .venv/installed-for-demos
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
NATIVE_SOURCES := pyproject.toml setup.py $(shell find capi include -type f -not -name '*.pyc')

.PHONY: test test-slow test-wheel lint generate docs wheel
.PHONY: demo demo-photo demo-photo-compare demo-android benchmark-c clean
.DELETE_ON_ERROR:

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto

test-slow: $(INSTALLED)
	$(BIN)/pytest -q -n auto -m slow

test-wheel: $(INSTALLED)
	$(BIN)/pytest -q -m slow tests/packaging/test_install.py -k test_the_wheel

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the files that derive from the operations' declarations.
generate: $(INSTALLED)
	$(BIN)/python tools/method_stubs.py
	$(BIN)/python tools/operation_table.py
	$(BIN)/python tools/refused_table.py

docs: $(INSTALLED)
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html

# The wheel is built from the sdist, which shows that the sdist is complete.
wheel: $(INSTALLED)
	rm -rf build/wheel
	$(BIN)/python -m build --outdir build/wheel
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir "$(DIST)" build/wheel/*.whl
	cp build/wheel/*.tar.gz "$(DIST)"

demo: build/digits/digits build/digits/held_out.bin
	$< examples/digits/weights.bin build/digits/held_out.bin

# Both take IMAGE=path.
demo-photo-compare: DEVICES := nnapi-jit nnapi-reference
demo-photo demo-photo-compare: build/photo/classify
	$(BIN)/python examples/photo/prepare.py build/photo $${IMAGE:+"$$IMAGE"}
	$< build/photo $(DEVICES)

demo-android: $(INSTALLED_FOR_DEMOS)
	cmake -S examples/android -B build/android -Dnnapi_DIR="$$($(BIN)/nnapi config --cmake-dir)"
	cmake --build build/android
	cd build/android && ./forecast

CYCLES ?= 4000
benchmark-c: build/benchmarks/c_api build/benchmarks/gil_wait build/benchmarks/chains
	$< $(CYCLES)
	$< $(CYCLES) nnapi-jit
	build/benchmarks/gil_wait
	build/benchmarks/chains

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): $(NATIVE_SOURCES) | $(BIN)/python
	$(PIP_INSTALL) --editable '.[demo,docs,lint,test,wheel]'
	touch $@ $(INSTALLED_FOR_DEMOS)

$(INSTALLED_FOR_DEMOS): $(NATIVE_SOURCES) | $(BIN)/python
	$(PIP_INSTALL) --editable '.[demo]'
	touch $@

build/%: examples/%.c examples/builder.h $(INSTALLED_FOR_DEMOS)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $< -o $@ $(shell $(BIN)/nnapi config --cflags --libs) -lm

build/benchmarks/%: benchmarks/%.c benchmarks/measure.h examples/builder.h $(INSTALLED)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $< -o $@ -pthread -ldl $(shell $(BIN)/nnapi config --cflags --libs)

build/digits/held_out.bin: examples/digits/data.py | $(INSTALLED_FOR_DEMOS)
	mkdir -p $(@D)
	$(BIN)/python $< $@

include aarch64.mk conformance.mk
