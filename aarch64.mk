# `make test-aarch64`: builds the C library, runs a C example and tests the JIT under qemu-user.
# `make pytest-aarch64 TESTS=...` runs only pytest, on the working tree, with these arguments.

# Emulation is slow, so: two seeds of each family, every tenth random graph, and all the numbers.
TESTS ?= $(addprefix tests/jit/,test_against_reference.py test_random_graphs.py test_numbers.py) \
	-k 'test_a_few[0- or test_a_few[1- or 0] or test_numbers'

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
	test "$$(NNAPI_DEVICES=nnapi-jit NNAPI_CACHE_DIR=off $(EMULATED)/qemu $(AARCH64)/add)" \
		= "11 22 33 44"

pytest-aarch64: $(AARCH64)/ready
	$(EMULATED)/python -m pytest -q $(TESTS)

$(AARCH64)/ready: tools/aarch64_setup.sh | $(BIN)/python
	$< $(AARCH64) $(BIN)/python
	touch $@
