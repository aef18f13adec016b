# Running experiments.

.PHONY: bench test-slurm

bench: setup-bench ## compare four collectors and write results/quick/report.html
	@./gclab run quick --restart

test-slurm: setup-test ## run an experiment through a real one-node Slurm on loopback
	@mk/install-packages slurm
	@$(PYTHON) -m pytest -m long tests/harness/test_slurm.py
