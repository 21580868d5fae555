// For a shard whose rows come group by group, so that it holds one at a time.
#pragma once

#include "groups/shard.h"

MUST_CHECK bool require_room(Shard *shard, const Group *group, size_t more);

// As look_up_lane, for some of the next sorted rows. The table has one group at most.
MUST_CHECK bool look_up_sorted(Shard *shard);

// The cell is NULL for a group that had not begun.
MUST_CHECK bool take_frame(Shard *shard, Group *group, Value cell);
