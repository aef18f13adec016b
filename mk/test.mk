# The test suites. tests/tools/suites.py runs them; the rules here build what they need.

SUITES ?= harness check unit models
RUN_SUITES = $(PYTHON) -B tests/tools/suites.py --jobs $(JOBS) --out $(OUT) \
	--collectors '$(COLLECTORS)'
CROSS_COLLECTORS = $(foreach name,$(COLLECTORS),$(if $(wildcard collectors/$(name)/libs),,$(name)))

for_each_collector = $(foreach name,$(COLLECTORS),$(addprefix $(OUT)/$(name)/,$(1)))
NEEDED_BY_harness = $(call for_each_collector,flags $(PROGRAMS:%=bin/%))
NEEDED_BY_check = $(call for_each_collector,bin/check bin/scenario bin/describe)
NEEDED_BY_unit = $(call for_each_collector,test/unit test/compat test/checked)
NEEDED_BY_cross = $(call for_each_collector,test/compat bin/check bin/describe)

.PHONY: test test-sanitizers cross-check models-long build-asan build-tsan build-aarch64

test: setup-test ## run the tests (SUITES="harness check unit models", COLLECTORS)
	@$(MAKE) $(IN_PARALLEL) $(SUITES:%=build-for-%)
	@$(RUN_SUITES) $(SUITES)

test-sanitizers: setup-test ## the quick check under ASan with UBSan, and under TSan
	@$(MAKE) $(IN_PARALLEL) build-asan build-tsan
	@$(RUN_SUITES) sanitizers

cross-check: setup-cross ## build for AArch64 and check under qemu-user
	@$(MAKE) $(IN_PARALLEL) build-aarch64
	@$(RUN_SUITES) --out $(BUILD)/aarch64 --collectors '$(CROSS_COLLECTORS)' \
		--emulator qemu-aarch64 cross

models-long: setup-test ## check the Spin models at their larger sizes too
	@$(RUN_SUITES) --long models

build-asan build-tsan: build-%:
	@$(MAKE) VARIANT=$* build-for-check

build-aarch64:
	@$(MAKE) VARIANT=aarch64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar LDFLAGS=-static \
		COLLECTORS='$(CROSS_COLLECTORS)' build-for-cross

$(foreach suite,harness check unit models cross,$(eval build-for-$(suite): $(NEEDED_BY_$(suite)) ; @:))

test_objects = $(patsubst %.c,$(OUT)/$(1)/%.o,$(wildcard tests/$(2)/*.c))
# These name no collector, so they are compiled once.
PART_TESTS := $(patsubst %.c,$(OUT)/shared/%.o,$(wildcard tests/unit/parts/*.c) \
	mutators/support/log/reader.c)
WRAPPED_IN_UNIT_TESTS := pthread_mutex_unlock pthread_mutex_destroy sysconf

# $(1): a collector's name. Tests may include the headers of the runtime, the spaces and programs.
define test_rules
$(OUT)/$(1)/tests/%.o: tests/%.c
	$$(call say,CC) $$(COMPILE) $$(TEST_FLAGS) -I. -Imutators -I$(call folder_of,$(1))

# Optimising these for every collector would take far longer than running them.
$(OUT)/$(1)/tests/unit/%.o $(OUT)/$(1)/tests/checked/%.o: TEST_FLAGS := -O0

$(OUT)/$(1)/test/unit: $(call test_objects,$(1),unit) $(call test_objects,$(1),unit/plans/$(1)) \
	$(PART_TESTS)
$(OUT)/$(1)/test/checked: $(call test_objects,$(1),checked)
$(OUT)/$(1)/test/compat: $(call test_objects,$(1),compat)
$(OUT)/$(1)/test/unit $(OUT)/$(1)/test/checked: TEST_LIBS := -lcmocka
$(OUT)/$(1)/test/unit: TEST_LIBS += $(WRAPPED_IN_UNIT_TESTS:%=-Wl,--wrap=%)
$(addprefix $(OUT)/$(1)/test/,unit checked compat): $(LIBRARY_$(1))
	$$(call say,LD) $(CC) $(CODE_FLAGS) $(LDFLAGS) $$(filter %.o,$$^) $(LIBRARY_$(1)) \
		$(LIBS_$(1)) $$(TEST_LIBS) -o $$@
endef
$(foreach name,$(COLLECTORS),$(eval $(call test_rules,$(name))))
