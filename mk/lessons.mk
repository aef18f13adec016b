# The viewer's programs, and the lessons' pages.

.PHONY: viewer-programs lessons

viewer-programs:
	@$(MAKE) $(IN_PARALLEL) VARIANT=show $(COLLECTORS:%=$(BUILD)/show/%/bin/show)

build-for-harness: viewer-programs

# Each lesson says how its pages are made.
lessons: setup-bench ## build the lessons' pages in results/lessons/
	@grep -h '^\./gclab show .* -o results/lessons/' docs/lessons/*.md | sh -e
