// Finds the group of each key of a lane, and adds those that are new.
#pragma once

#include "groups/shard.h"

INLINE bool is_large(const GroupTable *table) {
    enum { CACHED_BYTES = 256 << 10 };
    return table->count * table->stride > CACHED_BYTES;
}

// Key by key, only as many as will still be in the cache when their rows are run.
MUST_CHECK bool look_up_lane(Shard *shard);

INLINE Group *group_of_key(const Shard *shard, size_t key) {
    return group_at(&shard->table, ((const uint32_t *)shard->lane_groups.bytes)[key]);
}
