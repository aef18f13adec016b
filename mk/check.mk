# The long runs of the conformance checker. docs/checking.md explains them.

CHECK_VARIANTS ?= release asan tsan
SOAK_MINUTES ?= 30
SCHEDULES ?= 100000
SAMPLE ?= 300
SEED ?= 1

.PHONY: check-all mutants mutant-sample schedules simulators soak

# `gclab check` would build each as it came to it, while the other tests waited.
build-for-harness: simulators
simulators:
	@$(MAKE) VARIANT=simulated $(COLLECTORS:%=$(BUILD)/simulated/%/bin/simulate)

schedules: setup-test ## search every collector's schedules for races (SCHEDULES, PREEMPTIONS)
	@failed=; for name in $(COLLECTORS); do \
		./gclab check $$name --schedules $(SCHEDULES) $(PREEMPTIONS:%=--preemptions %) \
			|| failed="$$failed $$name"; \
	done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

check-all: setup-test ## the full check of every collector, thread model and sanitizer (COLLECTORS)
	@failed=; for name in $(COLLECTORS); do for variant in $(CHECK_VARIANTS); do \
		./gclab check $$name --variant $$variant --threads each || failed="$$failed $$name/$$variant"; \
	done; done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

mutants: setup-test ## plant faults in copies of the collectors; check must catch each (MUTANTS)
	@$(PYTHON) -B tests/mutants/run.py $(MUTANTS)

mutant-sample: setup-test ## judge mechanical mutants, drawn at random (SAMPLE, SEED)
	@PYTHONPATH=harness $(PYTHON) -B tests/mutants/sample.py $(SAMPLE) --seed $(SEED)

soak: setup-test ## fresh seeds and up to 32 threads on every collector (SOAK_MINUTES in all)
	@seconds=$$(awk 'BEGIN { print 60 * $(SOAK_MINUTES) / $(words $(COLLECTORS)) }'); failed=; \
	for name in $(COLLECTORS); do \
		./gclab check $$name --soak $$seconds || failed="$$failed $$name"; \
	done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }
