# The core without Python, as one libFuzzer program. `dev.py fuzz` runs this from the top folder.
SOURCES := $(filter-out csrc/python/%,$(shell find csrc tests/fuzz -name '*.c'))
OBJECTS := $(SOURCES:%.c=build/fuzz/%.o)
SANITIZERS := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FLAGS := -std=gnu11 -O1 -gline-tables-only -fwrapv -ffp-contract=off -DSANITIZED -MMD -MP
INCLUDES := -isystem .venv/include -isystem .venv/src/libpcre2/deps/sljit/sljit_src

build/fuzz/fuzzer: $(OBJECTS)
	clang $(SANITIZERS) $^ $(wildcard .venv/lib*/libpcre2-8.a) -lm -o $@

build/fuzz/%.o: %.c
	mkdir -p $(@D)
	clang $(FLAGS) $(SANITIZERS) -Icsrc $(INCLUDES) -c $< -o $@

-include $(OBJECTS:.o=.d)
