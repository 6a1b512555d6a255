PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable
SOURCE := services shared deploy bench
TRAINING := .tools/training
# The tests with servers spend half their time waiting. Reordering would leave the longest of them until last.
WORKERS ?= --numprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo install up check test test-all lint chaos bench model behavior-model constraints clean

demo: install  ## Simulate an outbreak in a full house, name the sick cage and write a report
	rm -rf out/demo
	$(BIN)/flockear simulate out/demo --hour day --sick h1/a1/L007-3
	$(BIN)/flockear analyze out/demo --farm out/demo/farm.yaml --report out/demo/report.html

install: .venv/runtime  ## Give .venv/bin/flockear

up: servers  ## Run the servers, the services and simulated arrays on loopback, until Ctrl-C
	$(BIN)/python -m deploy.local.up

check: .venv/dev  ## Lint, types, and the tests that need no server
	$(MAKE) --jobs 2 --output-sync --no-print-directory lint test-quick

test: lint test-tools  ## Lint, types, and every test that needs neither root nor PyTorch
	$(BIN)/pytest $(WORKERS) --ignore tests/training -m "not system" $(PYTEST)

test-all: test test-rest  ## Those, and the tests that need Debian's programs or PyTorch

test-quick: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -q -rfE --no-servers --ignore tests/training --ignore tests/end_to_end \
		--ignore-glob '*_references.py' -m "not system" $(PYTEST)

test-rest: test-tools $(TRAINING)/ready
	deploy/local/system-packages.sh
	$(MAKE) --no-print-directory lint-training
	$(TRAINING)/bin/pytest $(WORKERS) -m "system or training" $(PYTEST)
	$(TRAINING)/bin/pytest tests/end_to_end/test_install.py -k wheel

# Without PyTorch, the files that import it cannot be judged. `test-rest` checks them all.
lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --follow-imports silent $$(grep -rLE --include '*.py' '^ *(import|from) (torch|onnx)\b' $(SOURCE))
	$(BIN)/lint-imports

# Only PyTorch and ONNX are borrowed, so every file is judged against the same Python and numpy as under `lint`.
lint-training: $(TRAINING)/ready
	mkdir -p .mypy_cache/borrowed
	ln -sf $(abspath $(TRAINING))/lib/python3.??/site-packages/torch $(abspath $(TRAINING))/lib/python3.??/site-packages/onnx \
		.mypy_cache/borrowed
	PYTHONPATH=.mypy_cache/borrowed $(BIN)/mypy --cache-dir .mypy_cache/training

chaos: .venv/dev servers  ## Break a live pipeline 60 times and compare its counts with an undisturbed run's
	$(BIN)/python -m bench.chaos

bench: .venv/dev servers  ## Measure speed and memory
	$(BIN)/python -m bench.speed
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.live --console

model: $(TRAINING)/ready  ## Train the shipped cough model again, on the public recordings in FLOCKEAR_DATA
	mkdir -p out
	$(TRAINING)/bin/flockear train "$${FLOCKEAR_DATA:?set it to the folder with files.csv}" \
		--out shared/flockear/recognition/cough.model --title flockear --plot out/precision-recall.png
	$(TRAINING)/bin/python -m bench.fit_rescoring "$$FLOCKEAR_DATA"

behavior-model: BUNDLE := shared/flockear/behavior/calls.behavior
behavior-model: $(TRAINING)/ready  ## The same for the shipped behaviour model
	$(TRAINING)/bin/flockear behavior fit "$${FLOCKEAR_DATA:?}"/chicken-language/single/greeting \
		"$$FLOCKEAR_DATA"/chicken-language/single/eating "$$FLOCKEAR_DATA"/chicken-language/single/tidbitting_hen \
		"$$FLOCKEAR_DATA"/chicken-language/single/where_is_everyone --labelled --clusters 8 --new-encoder --replace --out $(BUNDLE)
	$(TRAINING)/bin/flockear behavior name $(BUNDLE) eating=foraging tidbitting_hen=tidbitting where_is_everyone=unknown
	rm $(BUNDLE).html

constraints: $(BIN)/uv  ## Pin every dependency anew
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

clean:
	rm -rf .venv .tools .local out

.PHONY: lint-training servers test-tools test-quick test-rest
test-tools: .venv/dev
	$(BIN)/python -m deploy.local.install --all

servers: .venv/runtime
	$(INSTALL) '.[servers]'
	$(BIN)/python -m deploy.local.install

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "FlockEar needs Python 3.11 or later; set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/runtime: Makefile pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) . --compile-bytecode
	$(BIN)/python -m compileall -q services shared
	touch $@

.venv/dev: Makefile pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[dev,servers]'
	touch $@

# conda-forge's PyTorch needs no CUDA. It is not the pinned release, so that pin is left out.
$(TRAINING)/ready: .venv/dev
	test -e $@ || $(BIN)/python -m deploy.local.install --training
	grep -v '^torch==' constraints.txt > $(TRAINING)/constraints.txt
	$(BIN)/uv pip install --quiet --python $(TRAINING)/bin/python --constraint $(TRAINING)/constraints.txt \
		--editable '.[dev,servers,train]'
	touch $@
