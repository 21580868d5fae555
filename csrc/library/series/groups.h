// What APPLY and FILTER have in common: both take lists of series, and work on one group at a time.
#pragma once

#include "library/series/each.h"

// Gives a LIST of results for a group, or fails and returns ABSENT. `lists` is a new LIST that has
// a LIST of the group's members from each of the caller's, and `labels` is a new MAP.
typedef Value GroupAction(Vm *vm, Value lists, Value labels, const Value *context);

typedef struct Grouping {
    const Value *lists; // the label names follow them
    size_t list_count;
    GroupAction *action;
    const Value *context;
    bool keyed; // the result is a MAP by the groups' labels, not one LIST
} Grouping;

// A list of one series goes in every group.
MUST_CHECK bool push_by_group(Vm *vm, const Grouping *grouping);
