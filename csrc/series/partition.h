// Grouping series by their labels, as PARTITION, REDUCE, APPLY and FILTER do.
#pragma once

#include "series/series.h"
#include "value/list.h"

// A new MAP of those labels of a series that a LIST of STRINGs names, or of all if `names` is NULL.
Value labels_named(const Series *series, Value names);

// A MAP from each result of labels_named to the LIST of series that have it, in first-seen order.
Value partition_by_labels(Heap *heap, const List *series, Value names);

// A new MAP of what all of a list of series agree on. The list is not empty.
Value common_labels(const List *series);
Value common_attributes(const List *series);
