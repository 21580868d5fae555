// One thread's share of the groups, and the script that it runs on their rows.
//
// Whatever it emits has a position, by which the output of several shards is merged: that of the
// record, or for `end`, ENDS with that of the group's first record.
#pragma once

#include "groups/bindings.h"
#include "groups/held.h"
#include "groups/lane.h"
#include "groups/scale.h"
#include "job/task.h"

static const uint64_t ENDS = (uint64_t)1 << 61;

typedef struct GroupScript {
    // Each is a macro, or else a LIST [ origin code ] for each group to read after its `begin`.
    Value parts[PART_COUNT];
    bool is_copied;  // each group takes its own copy of the macros
    bool is_classic; // `each` is given the first two cells and false, and `end` is given true
    RowNames names;
    const Adds *adds; // or NULL
} GroupScript;

typedef struct Shard {
    Feed feed;
    Vm *vm;
    GroupScript script;
    Value each, end, loop; // wired; the first two are the current group's if it has its own
    bool has_own_macros;   // which follow the frame
    FrameLayout layout;
    GroupTable table;
    Group *current; // whose frame the interpreter holds, or NULL

    Bindings bindings;

    Lane lane;
    // Places in the lane: it stops at `last`, it knows the groups before `known`, and it has
    // gathered the cells from `first_gathered` to `gathered`.
    size_t last, known, first_gathered, gathered;
    const KeyRun *unknown_runs;
    Buffer lane_groups; // for each key of the chunk, its group's index in the table
    bool is_careful;    // the rows of a run must be handed to the loop one at a time
    bool emits_often;   // in the lane before, so that it is not worth running this one key by key
    size_t lane_rows, lane_emitted;
    Held held;
    size_t ended; // groups, in the table's order

    // The rows of each group come together, so it ends as the next begins. It may then hold at most
    // `most_bytes`.
    bool is_sorted;
    bool is_numbered; // then a group begins where the first cell is 0, whatever the keys
    size_t most_bytes;
    Scale scale;
    uint64_t horizon; // the position of a failure that ends the job: no group is ended after it

    Output *output;
    uint64_t position; // of what is being emitted
    size_t noted;      // items of the output that have a position
    int64_t started;   // when this output was begun
    Culprit culprit;   // after a failure, until the next run
} Shard;

// Borrows the script. `*reason` is as for frame_layout_init. The shard starts as all zeros.
MUST_CHECK bool shard_start(Shard *shard, Vm *vm, GroupScript script, Value *reason);
void shard_finalize(Shard *shard);

// The chunk must stay as it is until shard_run has returned OUTCOME_EXHAUSTED.
MUST_CHECK bool shard_take_lane(Shard *shard, const Chunk *chunk, size_t lane, uint64_t base);

// For a chunk that goes before that.
void shard_drop_lane(Shard *shard);

// For the rest of the lane. It then has other places, and `last` is its end.
MUST_CHECK bool shard_go_in_order(Shard *shard);

// For a caller that finds the groups itself, of the rows up to `known`.
INLINE void shard_set_group(const Shard *shard, uint32_t row, const Group *group) {
    ((uint32_t *)shard->lane_groups.bytes)[shard->lane.chunk->key_numbers[row]] =
        (uint32_t)group_index(&shard->table, group);
}

// Nothing that is emitted later has a position before `shard->position`. After
// OUTCOME_SCRIPT_FAILED, running again goes on with the next row.
Outcome shard_run(Shard *shard, Output *output);

// Ends the groups in first-seen order, and forgets them. Its outcomes are those of shard_run.
Outcome shard_end_groups(Shard *shard, Output *output);

// Whether the groups hold more memory than that.
bool shard_exceeds(Shard *shard, size_t bytes);

// Moves the current group's frame out of the interpreter, so that the table has them all.
MUST_CHECK bool shard_park(Shard *shard);

// Gives the interpreter a group's frame, or a new one if it has not begun.
MUST_CHECK bool shard_enter(Shard *shard, Group *group);

// Makes what the interpreter holds the frame of a group, which has then begun.
MUST_CHECK bool shard_adopt(Shard *shard, Group *group);

// Ends one group, which stays in the table. OUTCOME_MORE says only that the output is due.
Outcome shard_end_group(Shard *shard, Group *group, Output *output);
