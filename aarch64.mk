# `make test-aarch64`: builds the C library, runs a C example and tests the JIT under qemu-user.
# `make pytest-aarch64 TESTS=...` runs only pytest, on the working tree, with these arguments.

TESTS ?= tests/jit/test_against_reference.py tests/jit/test_numbers.py -k 'not every_target'

AARCH64 := build/aarch64
EMULATED := $(abspath $(AARCH64))/venv/bin
EMULATED_SITE = $(wildcard $(abspath $(AARCH64))/venv/lib/*/site-packages)

.PHONY: test-aarch64 library-aarch64 pytest-aarch64

test-aarch64: library-aarch64 pytest-aarch64

library-aarch64: $(AARCH64)/ready
	rm -rf $(EMULATED_SITE)/nnapi_py
	CC=$(EMULATED)/cc $(EMULATED)/python setup.py --quiet \
		build --build-lib $(EMULATED_SITE) --build-temp $(AARCH64)/temp
	$(EMULATED)/cc $(CFLAGS) examples/add/add.c -o $(AARCH64)/add \
		$$($(EMULATED)/python -I -m nnapi_py.cli config --cflags --libs)
	test "$$(NNAPI_DEVICES=nnapi-jit $(EMULATED)/qemu $(AARCH64)/add)" = "11 22 33 44"

pytest-aarch64: $(AARCH64)/ready
	$(EMULATED)/python -m pytest -q $(TESTS)

$(AARCH64)/ready: tools/aarch64_setup.sh | $(BIN)/python
	$< $(AARCH64) $(BIN)/python
	touch $@
