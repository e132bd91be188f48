PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
DEV := .venv/.dev
SPARK := .venv/.spark

.PHONY: demo test oldest lint spark accuracy speed rules screenshot clean

demo: $(RUNTIME)
	$(BIN)/diagnose --demo

test: $(DEV)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --ignore tests/spark

# RecBole and FuxiCTR hold NumPy at 1.26, whose rules for mixing types differ. Most clusters run Spark 3.5.
oldest: | $(BIN)/python
	$(PYTHON) -m venv --without-pip .venv/oldest
	$(BIN)/python -m pip --python .venv/oldest/bin/python install --quiet --no-compile \
		'numpy==1.26.*' 'pyspark==3.5.*' pytest scikit-learn markdown-it-py setuptools --editable .
	.venv/oldest/bin/python -m pytest -q diagnose/metrics tests/measure/test_invariants.py \
		tests/command/test_api.py tests/command/test_processor.py $(patsubst %,tests/spark/test_%.py,sources shapes failures)

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict diagnose

# These tests need Java. Each Spark job already uses two cores, so they run one at a time.
spark: $(DEV) $(SPARK)
	$(BIN)/pytest tests/spark

accuracy: $(DEV)
	$(BIN)/python -m benchmarks.accuracy

speed: $(DEV) .venv/peers .venv/evidently .venv/deepchecks
	$(BIN)/python -m benchmarks.speed

rules: $(RUNTIME)
	$(BIN)/python -m diagnose.judge.reference > docs/rules.md

screenshot: $(DEV)
	$(BIN)/python docs/screenshot.py

clean:
	rm -rf .venv build dist *.egg-info diagnose-demo

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(RUNTIME): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(DEV) $(SPARK): .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ $(RUNTIME)

# The peers get their own environments: Evidently and deepchecks need older libraries.
.venv/peers: PEERS := scors polars pauc scikit-learn pandas pyarrow
.venv/evidently: PEERS := evidently 'pandas<3' pyarrow
.venv/deepchecks: PEERS := deepchecks 'scikit-learn<1.6' 'numpy<2' 'pandas<2.2' 'pyarrow<20' 'setuptools<80' anywidget
.venv/peers .venv/evidently .venv/deepchecks: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet $(PEERS) || (rm -rf $@ && false)
