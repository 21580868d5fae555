// How much room a series takes when it is full. Room that is never used is memory that has been
// touched for nothing, and each move to more room is a copy of the points.
#pragma once

#include "series/series.h"

// The new capacity, for a series that must hold at least `size` points.
size_t series_grown_capacity(Series *series, size_t size);
