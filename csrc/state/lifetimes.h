// When the groups of a shard end: once the input's time has left them behind, or all together.
//
// Each group has one more value after its frame: the latest time in its records.
#pragma once

#include "groups/shard.h"

typedef struct Deadline {
    int64_t last; // at most the group's own, which is looked at when this comes to the top
    size_t group;
} Deadline;

typedef struct Lifetimes {
    Shard *shard;
    int64_t idle; // in ticks; 0 if groups never expire
    size_t cell;  // of a row, which has its time
    int64_t now;  // the latest time that the input has had
    Buffer heap;  // of Deadlines, the earliest first, one for each group that lives
    Buffer due;   // of the Group pointers that are to be ended, the next one last
    bool is_sorted;
} Lifetimes;

// The shard has started, and has no groups yet.
void lifetimes_init(Lifetimes *lifetimes, Shard *shard, int64_t idle, size_t cell, int64_t now);
void lifetimes_finalize(Lifetimes *lifetimes);

// ABSENT if groups never expire.
INLINE Value last_time_of(const Lifetimes *lifetimes, const Group *group) {
    return lifetimes->idle ? group->frame[lifetimes->shard->table.width - 1] : ABSENT;
}

// The group of a key, which is added if need be. That may move the others.
Group *lifetimes_find(const Lifetimes *lifetimes, const GroupKey *key, uint64_t first);

// Notes that a group has had a record at that time.
MUST_CHECK bool lifetimes_touch(Lifetimes *lifetimes, Group *group, int64_t time);

// What `now` will be after the shard's lane.
int64_t lifetimes_look_ahead(const Lifetimes *lifetimes);

// As shard_run, ending each group before the row that shows it to have expired.
Outcome lifetimes_run(Lifetimes *lifetimes, Output *output);

// As shard_end_groups, whatever order they were added in.
Outcome lifetimes_end_all(Lifetimes *lifetimes, Output *output);
