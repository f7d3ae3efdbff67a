# `make demo` and `make test` each set up what they need. Every part of the project adds its own in make/.

PYTHON ?= python3
BIN := .venv/bin
SETUP := .venv/full
SYSTEM_PACKAGES :=
TEST_NEEDS :=
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

export ORT_DISABLE_TELEMETRY := 1
export NO_ALBUMENTATIONS_UPDATE := 1

.PHONY: demo setup large-model system lint quick test bench constraints
.NOTPARALLEL:

demo: .venv/plain
	@$(BIN)/mdoc model fetch || echo "Without the large model, real photos are scored by the small one alone."
	$(BIN)/mdoc demo

include $(wildcard make/*.mk)

setup: system $(SETUP) $(TEST_NEEDS) large-model

large-model: $(SETUP)
	$(BIN)/mdoc model fetch

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

quick: lint
	$(PYTEST) -m "not slow"

test: setup lint
	$(PYTEST)

bench: setup
	$(BIN)/python -m benchmarks

# Installs those of the Debian packages $(1) that are missing.
define apt_install
	@command -v apt-get >/dev/null || { echo "Without apt, install the equivalents of these yourself: $(1)"; exit 0; }; \
	missing=$$(for name in $(1); do \
		dpkg-query -W -f '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; }
endef

system:
	$(call apt_install,$(sort $(SYSTEM_PACKAGES)))

$(BIN)/uv:
ifneq ($(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null && echo found),found)
	$(call apt_install,python3 python3-venv)
endif
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "mDOC needs Python 3.11 or later: install it, and run make with PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

# A `pip install .` by hand writes `mdoc` anew, and leaves a copy that would no longer follow the clone.
INSTALL_NEEDS := pyproject.toml constraints.txt $(wildcard $(BIN)/mdoc)

.venv/plain: $(INSTALL_NEEDS) | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

$(SETUP): $(INSTALL_NEEDS) | $(BIN)/uv
	$(INSTALL) --editable ".[app,train,cohort,server,cluster,dev]"
	touch $@

constraints: | $(BIN)/uv
	echo uv | $(BIN)/uv pip compile --quiet --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml - > constraints.txt
