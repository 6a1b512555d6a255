PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable

.PHONY: demo install up test test-all lint chaos bench model behavior-model constraints clean

demo: install  ## Simulate an outbreak, name the sick cage and write a report
	rm -rf out/demo
	$(BIN)/flockear simulate out/demo --sick h1/a1/L007-3
	$(BIN)/flockear analyze out/demo --farm out/demo/farm.yaml --report out/demo/report.html

install: .venv/runtime  ## Give .venv/bin/flockear

up: servers  ## Run the servers, the services and simulated arrays on loopback, until Ctrl-C
	$(BIN)/python -m deploy.local.up

test: lint test-tools  ## Lint, types, and every test that needs no root to set up
	$(BIN)/pytest -m "not system" $(PYTEST)

test-all: test test-system  ## Those, and the tests that need Debian's programs

test-system: test-tools
	deploy/local/system-packages.sh
	$(BIN)/pytest -m system $(PYTEST)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: .venv/dev servers  ## Break a live pipeline 50 times and compare its counts with an undisturbed run's
	$(BIN)/python -m bench.chaos

bench: .venv/dev servers  ## Measure speed and memory
	$(BIN)/python -m bench.speed
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.live --console

model: .venv/dev  ## Train the shipped cough model again, on the public recordings in FLOCKEAR_DATA
	mkdir -p out
	$(BIN)/flockear train "$${FLOCKEAR_DATA:?set it to the folder with files.csv}" \
		--out shared/flockear/recognition/cough.model --title flockear --plot out/precision-recall.png

behavior-model: BUNDLE := shared/flockear/behavior/calls.behavior
behavior-model: .venv/dev  ## The same for the shipped behaviour model
	$(BIN)/flockear behavior fit "$${FLOCKEAR_DATA:?}"/chicken-language/single/greeting \
		"$$FLOCKEAR_DATA"/chicken-language/single/eating "$$FLOCKEAR_DATA"/chicken-language/single/tidbitting_hen \
		--labelled --clusters 8 --new-encoder --replace --out $(BUNDLE)
	$(BIN)/flockear behavior name $(BUNDLE) eating=foraging tidbitting_hen=tidbitting
	rm $(BUNDLE).html

constraints: $(BIN)/uv  ## Pin every dependency anew
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

clean:
	rm -rf .venv .tools .local out

.PHONY: servers test-tools test-system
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

.venv/dev: .venv/runtime
	$(INSTALL) '.[dev,servers,train]'
	touch $@
