# build/simulated/COLLECTOR/bin/simulate. All that this variant compiles is instrumented as for
# ThreadSanitizer, except the simulator itself, which is linked in the sanitizer's place.

# The machine's threads switch stacks as the runtime's do, and the model is consulted in one step.
$(OUT)/shared/runtime/threads/context.o $(OUT)/shared/simulator/%.o $(OUT)/shared/mutators/%.o: \
	CODE_FLAGS += -O2 -fno-sanitize=all -Imutators
$(OUT)/%/programs/kit.o $(OUT)/%/programs/model.o $(OUT)/%/programs/calls.o: \
	CODE_FLAGS += -fno-sanitize=thread

MACHINE_OBJECTS := $(patsubst %.c,$(OUT)/shared/%.o,$(wildcard simulator/machine/*.c))
SEARCH_SOURCES := simulator/main.c $(wildcard simulator/search/*.c) mutators/support/lines.c \
	$(wildcard mutators/support/log/*.c)

$(OUT)/shared/wrapped: $(MACHINE_OBJECTS)
	@nm $^ | sed -n 's/.* T __wrap_/--wrap=/p' > $@

# $(1): the collector's name; $(2): its folder.
define simulator_rules
$(OUT)/$(1)/programs/%.o: simulator/programs/%.c
	$$(call say,CC) $$(COMPILE) -I. -Imutators -I$(2)

$(OUT)/$(1)/bin/simulate: $(MACHINE_OBJECTS) $(SEARCH_SOURCES:%.c=$(OUT)/shared/%.o) \
		$(patsubst simulator/%.c,$(OUT)/$(1)/%.o,$(wildcard simulator/programs/*.c)) \
		$$(LIBRARY_$(1)) $(OUT)/shared/wrapped
	$$(call say,LD) $(CC) -pthread -no-pie -Wl,-z,now,@$(OUT)/shared/wrapped $(LDFLAGS) \
		$$(filter %.o %.a,$$^) $$(LIBS_$(1)) -o $$@
endef

$(foreach dir,$(COLLECTOR_DIRS) $(EXTRA_COLLECTORS), \
	$(eval $(call simulator_rules,$(notdir $(dir)),$(dir))))
