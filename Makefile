PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint format test-install docs vocabulary constraints

install: .venv/.installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: EXTRAS := [all,dev]
.venv/.installed .venv/.installed-plain: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".$(EXTRAS)"
	@# pip compiles on one core, which is most of its time. The demo compiles only what it imports.
	@$(if $(EXTRAS),$(BIN)/python -m compileall -qq -j0 -x '/tests/' .venv/lib src 2>/dev/null || true)
	touch $@

# make demo IMAGES=folder runs it on your own images.
demo: .venv/.installed-plain
	@$(BIN)/whytree demo $(if $(IMAGES),--images "$(IMAGES)")

test: install
	scripts/system-packages.sh
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Installs a wheel, then the git URL, into a new environment, and runs the main job with each.
test-install: install
	$(BIN)/pytest -m manual tests/test_install.py

docs: install
	$(BIN)/python scripts/settings_page.py
	$(BIN)/python scripts/python_page.py

vocabulary: install
	$(BIN)/python scripts/build_vectors.py

# Pins what .venv holds now, without a build's local suffix such as +cpu.
constraints:
	{ echo "# Development versions. Remake with: make constraints"; \
	  $(BIN)/pip list --format=freeze --exclude-editable --exclude pip | sed 's/+.*//'; } > constraints.txt

include oldest.mk vision.mk
