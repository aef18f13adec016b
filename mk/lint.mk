# Formatters, linters and the rules of the tree's structure.

C_FILES = $(sort $(shell find $(wildcard include runtime tracing spaces collectors compat dropin \
	mutators simulator harness tests) \
	-name '*.[ch]' -not -path 'tests/compat/version1/*'))
SHELL_SCRIPTS := gclab mk/install-packages .ci/run
LINTERS := tidy types exports headers format python shell includes
LINT_OUT := $(BUILD)/lint
# Programs are the same on every collector, so they are linted on one.
LINT_COLLECTOR := $(firstword $(filter %/copying,$(COLLECTOR_DIRS)) $(COLLECTOR_DIRS))

.PHONY: lint format $(LINTERS:%=lint-%)

lint: setup-lint ## run every formatter and linter, changing nothing
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync $(LINTERS:%=lint-%)

format: ## lay out the C files
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-python:
	@$(PYTHON) -m flake8 .

lint-types:
	@$(PYTHON) -m mypy

lint-shell:
	@shellcheck $(SHELL_SCRIPTS)

lint-includes:
	@$(PYTHON) tests/tools/includes.py

lint-exports: libraries
	@nm --defined-only --extern-only --print-file-name \
		$(foreach name,$(COLLECTORS),$(LIBRARY_$(name))) \
		| awk 'NF == 3 && $$NF !~ /^gc_/ { print $$1, "exports", $$NF; bad = 1 } END { exit bad || !NR }'

# Users compile the headers with warnings of their own, so these are stricter than ours.
HEADER_COMPILERS := 'gcc -xc -std=c11' 'clang -xc -std=c11' \
	'g++ -xc++ -std=c++11' 'clang++ -xc++ -std=c++17'
lint-headers: $(COLLECTORS:%=lint-headers-%)
lint-headers-%:
	@for compiler in $(HEADER_COMPILERS); do for checked in -UGC_CHECKED -DGC_CHECKED; do \
		echo '#include <gclab/lab.h>' | $$compiler $$checked -Wall -Wextra -Wpedantic -Wshadow \
			-Werror -fsyntax-only -Iinclude -I$(call folder_of,$*) - || exit; \
	done; done

lint_flags = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Iinclude -I. $(if $(filter compat/%,$(1)),-Icompat) $(strip \
	$(if $(filter runtime/% tracing/% spaces/% compat/%,$(1)),-DGC_UNBOUND, \
	$(if $(filter dropin/%,$(1)),-DGC_UNBOUND -I$(dir $(1)) -Idropin/designs/immix, \
	$(if $(filter collectors/%,$(1)),-Icollectors/$(word 2,$(subst /, ,$(1))), \
	$(if $(filter tests/unit/plans/%,$(1)),-Icollectors/$(word 4,$(subst /, ,$(1))), \
	$(if $(filter harness/gclab/assignments/%/ harness/gclab/profiling/%/,$(dir $(1))), \
		-I$(dir $(1)) -I$(dir $(1))skeleton, \
	-Imutators -I$(LINT_COLLECTOR)))))))

# Both compilers' warnings are errors here: gcc's directly, clang's through clang-tidy.
lint-tidy: $(patsubst %,$(LINT_OUT)/%.ok,$(filter %.c,$(C_FILES)))
$(LINT_OUT)/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@gcc $(call lint_flags,$<) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(call lint_flags,$<) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=20000
	@touch $@

-include $(shell find $(LINT_OUT) -name '*.d' 2>/dev/null)
