# `make conformance`: the slow tests, then every check against Android's recorded behaviour, real
# models, real clients and other runtimes. Those checks and their data are kept outside this
# repository, in SHARED. Each group is a target of its own; `make -k` carries on past a failure.

SHARED ?= ../shared
JOBS ?= $(shell nproc)

LIBRARY := nnapi_py/lib/libneuralnetworks.so
PEERS := .venv/peers
# Some checks call `nnapi` by name.
ON_PATH := PATH="$(abspath $(BIN)):$$PATH"
CHECK := $(ON_PATH) python $(SHARED)
# Nearly every case is a refusal, which would write a line.
CONSTRAINTS := NNAPI_LOG=off $(CHECK)/constraints/check_constraints.py $(LIBRARY) \
	--data $(SHARED)/constraints
VECTORS := $(CHECK)/conformance/run_vectors.py $(LIBRARY) --jobs $(JOBS)
GENERATED := $(VECTORS) --vectors $(SHARED)/generated/vectors
EXACT := --exact-quantised --exact-int32
MODELS := $(CHECK)/models/check_models.py
MODERN := $(CHECK)/modern/check_modern.py
OPERATORS := $(CHECK)/operators/check_operators.py --jobs $(JOBS)
PYTEST := $(ON_PATH) pytest -q -p no:cacheprovider

# The models that TensorFlow Lite's delegate can run on Android itself.
DELEGATED := dtln* face_* kws_* mnist_lstm_f32 mobilenet_v1* mobilenet_v2_f32 mobilenet_v3* \
	movie_review* resnet18_half* resnet8* transformer* yamnet*

GROUPS := $(addprefix conformance-,abi vectors jit faults models operators files convert \
	oracle clients speed)
.PHONY: conformance $(GROUPS)

conformance: test-slow $(if $(wildcard $(SHARED)/conformance),$(GROUPS))
	@test -d $(SHARED)/conformance || echo "$(SHARED) is absent, so only the slow tests ran."

conformance-abi: $(INSTALLED)
	$(CHECK)/abi/check_abi.py include $(LIBRARY)
	$(CONSTRAINTS)/operations.jsonl.gz
	$(CONSTRAINTS)/variations.jsonl.gz

conformance-vectors: $(INSTALLED)
	$(VECTORS) --mode all
	$(VECTORS) --device nnapi-reference --exact-int32
	$(GENERATED)
	$(GENERATED) --device nnapi-reference $(EXACT)

conformance-jit: $(INSTALLED)
	$(VECTORS) --device nnapi-jit --exact-int32
	$(GENERATED) --device nnapi-jit $(EXACT)
	$(BIN)/nnapi check --device nnapi-jit --exact --cases 20000

conformance-faults conformance-files conformance-oracle: conformance-%: $(INSTALLED)
	$(PYTEST) $(SHARED)/$*

conformance-models: $(INSTALLED)
	$(MODELS)
	$(MODELS) --device nnapi-reference
	NNAPI_OP_DEVICE=DEPTHWISE_CONV_2D=nnapi-reference $(MODELS)
	$(MODERN)
	$(MODERN) --device nnapi-reference

conformance-operators: $(INSTALLED)
	$(OPERATORS)
	$(OPERATORS) --device nnapi-reference
	$(OPERATORS) --device nnapi-jit

conformance-convert: $(INSTALLED)
	$(CHECK)/convert/check_export.py
	$(CHECK)/convert/check_fit.py

# x86-64 only. tflite-support needs the system's libusb-1.0.
conformance-clients: $(PEERS)
	$(CHECK)/clients/torch_client.py $(LIBRARY)
	$(CHECK)/clients/tflite_client.py $(LIBRARY) $(DELEGATED:%=$(SHARED)/models/%.tflite)
	$(CHECK)/convert/check_fit.py --delegate

conformance-speed: $(PEERS)
	$(CHECK)/models/compare_speed.py --threads 1 --limit 0.80
	$(CHECK)/models/compare_speed.py --threads 2 --limit 0.90

$(PEERS): | $(INSTALLED)
	$(PIP_INSTALL) torch==2.13.0 ai-edge-litert==2.4.1
	$(PIP_INSTALL) --no-deps openvino tflite-support==0.4.4
	touch $@
