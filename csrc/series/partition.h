// Grouping series by their labels, as PARTITION, REDUCE, APPLY and FILTER do.
#pragma once

#include "series/series.h"
#include "value/list.h"

// A MAP from each MAP of labels to the LIST of series that have them, in first-seen order. Only the
// labels in `names`, a LIST of STRINGs, count, or all if it is NULL.
Value partition_by_labels(Heap *heap, const List *series, Value names);

// A new MAP of what all of a list of series agree on. The list is not empty.
Value common_labels(const List *series);
Value common_attributes(const List *series);
