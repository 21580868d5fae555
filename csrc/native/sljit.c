// PCRE2's library keeps its own copy of sljit to itself.
#include "native/sljit.h"

#include <sljitLir.c> // NOLINT(bugprone-suspicious-include)
