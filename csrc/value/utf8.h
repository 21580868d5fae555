// Checking long texts, many bytes at a time.
#pragma once

#include "value/support.h"

// As utf8_valid_prefix would find, and far sooner from some dozens of bytes on.
bool bytes_are_utf8(const char *bytes, size_t size);
