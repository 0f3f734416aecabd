# Every target makes .venv first, with the project installed in it for editing.

PYTHON ?= python3
CFLAGS ?= -O2 -Wall -Wextra
SHARED ?= ../shared

BIN := .venv/bin
INSTALLED := .venv/installed
LIBRARY := nnapi_py/lib/libneuralnetworks.so
NATIVE_SOURCES := pyproject.toml setup.py $(shell find capi include -type f -not -name '*.pyc')

.PHONY: test lint demo demo-photo demo-photo-compare demo-android conformance clean

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: build/digits/digits build/digits/held_out.bin
	$< examples/digits/weights.bin build/digits/held_out.bin

# make demo-photo IMAGE=path
demo-photo demo-photo-compare: build/photo/classify
	$(BIN)/python examples/photo/prepare.py build/photo $${IMAGE:+"$$IMAGE"}
	$< build/photo $(if $(findstring compare,$@),nnapi-jit nnapi-reference)

demo-android: $(INSTALLED)
	cmake -S examples/android -B build/android -Dnnapi_DIR="$$($(BIN)/nnapi config --cmake-dir)"
	cmake --build build/android
	cd build/android && ./forecast

# The slow tests, then Android's recorded behaviour, which is kept outside this repository.
conformance: $(INSTALLED)
	$(BIN)/pytest -q -m slow
ifeq ($(wildcard $(SHARED)/conformance),)
	@echo "$(SHARED) is absent, so the checks against Android's data did not run."
else
	$(BIN)/python $(SHARED)/abi/check_abi.py include $(LIBRARY)
	$(BIN)/python $(SHARED)/constraints/check_constraints.py $(LIBRARY)
	$(BIN)/python $(SHARED)/conformance/run_vectors.py $(LIBRARY) --mode all
	$(BIN)/python $(SHARED)/conformance/run_vectors.py $(LIBRARY) --device nnapi-reference --exact-int32
	$(BIN)/python $(SHARED)/conformance/run_vectors.py $(LIBRARY) --vectors $(SHARED)/generated/vectors
	$(BIN)/python $(SHARED)/models/check_models.py
	$(BIN)/python $(SHARED)/models/check_models.py --device nnapi-reference
endif

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): $(NATIVE_SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[demo,lint,test]'
	touch $@

build/%: examples/%.c examples/builder.h $(INSTALLED)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $< -o $@ $(shell $(BIN)/nnapi config --cflags --libs) -lm

build/digits/held_out.bin: examples/digits/data.py | $(INSTALLED)
	mkdir -p $(@D)
	$(BIN)/python $< $@
