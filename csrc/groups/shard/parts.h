// The parts of a shard's script, and the frame that the interpreter holds while they run.
#pragma once

#include "groups/shard.h"

MUST_CHECK bool wire_shared_macros(Shard *shard);

// STOP ends a part normally.
MUST_CHECK bool call_part(const Shard *shard, Value part);

// If it fails, the group's next record is its first.
MUST_CHECK bool begin_group(Shard *shard, Group *group);

MUST_CHECK bool end_group(Shard *shard, Group *group);
