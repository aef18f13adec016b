# libFuzzer targets. tests/fuzz/NAME.c defines LLVMFuzzerTestOneInput and is linked with a
# collector and mutators/support. Beside it may stand NAME.dict and a folder NAME/ of inputs to
# start from. A line `// Sources: FILE...` in it names more C files to compile in.

FUZZERS ?= $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 60
FUZZ_COLLECTOR ?= copying
FUZZ_OUT := $(BUILD)/fuzz/$(FUZZ_COLLECTOR)

VARIANT_SETTINGS_fuzz := VARIANT=fuzz CC=clang \
	CFLAGS='$(VARIANT_FLAGS_asan) -fsanitize=fuzzer-no-link'
fuzz_sources = $(wildcard $(shell sed -n 's,^// Sources: ,,p' tests/fuzz/$(1).c))

.PHONY: fuzz

fuzz: setup-fuzz ## fuzz each parser written in C (FUZZERS, FUZZ_SECONDS)
	@$(MAKE) $(IN_PARALLEL) $(VARIANT_SETTINGS_fuzz) $(FUZZERS:%=run-fuzzer-%)

define fuzzer_rules
$(FUZZ_OUT)/fuzzers/$(1): $(FUZZ_OUT)/tests/fuzz/$(1).o \
		$(patsubst %.c,$(FUZZ_OUT)/%.o,$(filter-out %/main.c,$(call fuzz_sources,$(1)))) \
		$(FUZZ_OUT)/libsupport.a $(LIBRARY_$(FUZZ_COLLECTOR))
	$$(call say,LD) $(CC) $(CODE_FLAGS) -fsanitize=fuzzer $$^ $(LIBS_$(FUZZ_COLLECTOR)) -o $$@
endef
ifeq ($(VARIANT),fuzz)
$(foreach name,$(FUZZERS),$(eval $(call fuzzer_rules,$(name))))
endif

# The corpus grows from run to run; an input that fails is left beside it.
run-fuzzer-%: $(FUZZ_OUT)/fuzzers/%
	@mkdir -p $(BUILD)/fuzz/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 \
		-close_fd_mask=3 -artifact_prefix=$(BUILD)/fuzz/$*- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$(BUILD)/fuzz/corpus/$* $(wildcard tests/fuzz/$*/)
