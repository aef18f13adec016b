# The test suites.

# $(1): a collector's name. Tests may include the headers of the runtime, the spaces and programs.
define test_rules
$(OUT)/$(1)/tests/%.o: tests/%.c
	$$(call say,CC) $$(COMPILE) -I. -Imutators -I$(call folder_of,$(1))
endef
$(foreach name,$(COLLECTORS),$(eval $(call test_rules,$(name))))
