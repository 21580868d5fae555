// Compressing takes microseconds however little there is, and most short data only grows.
#pragma once

#include "value/text.h"

// A size that the data cannot go below as one block of RFC 1951. It is 0 for all but short data.
size_t least_deflated_size(Text data);
