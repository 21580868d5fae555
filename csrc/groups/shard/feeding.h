// Hands the usual rows of a lane to the compiled loop, from inside it, a run of one group at a
// time.
#pragma once

#include "groups/shard.h"

// As a Feed's `cell`.
Value current_cell(Feed *feed, int64_t index);

// Whether what is held comes before the next row.
INLINE bool is_held_due(const Shard *shard) {
    const Lane *lane = &shard->lane;
    return UNLIKELY(shard->held.count > 0) &&
           (lane->next == shard->last ||
            shard->held.next_position <= lane_position(lane, lane->next));
}

// Readies the loop for the next rows, whose group has been entered. False if they are not for it.
MUST_CHECK bool feed_first_run(Shard *shard);

// Goes on from there, until a row is not for it or the output is due.
MUST_CHECK bool run_loop(Shard *shard);
