# Only a weak reference leads to a collector's view.c, which is too little to fetch it from the
# library.
ifeq ($(VARIANT),show)
VIEWS := $(wildcard $(addsuffix /view.c,$(COLLECTOR_DIRS) $(EXTRA_COLLECTORS)))
$(foreach name,$(notdir $(VIEWS:/view.c=)),$(OUT)/$(name)/bin/show): \
	private LINK_VIEW := -Wl,-u,gc_show_memory
endif
