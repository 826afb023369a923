UV := $(shell command -v uv || echo .tools/bin/uv)
READY := .venv/.ready

.PHONY: up test lint lock

up: $(READY)
	.venv/bin/ksched up $(ARGS)

test: $(READY)
	.venv/bin/pytest $(ARGS)

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --group dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock

$(READY): pyproject.toml requirements.lock | $(UV)
	$(UV) venv --quiet --allow-existing --python '>=3.11' .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv -r requirements.lock -e .
	.venv/bin/python -m compileall -q scheduler_core kschedweb
	touch $@

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv
