// One thread's share of the groups, and the script that it runs on their rows.
//
// Whatever it emits has a position, by which the output of several shards is merged: that of the
// record, or for `end`, ENDS with that of the group's first record.
#pragma once

#include "groups/frame.h"
#include "groups/rows.h"
#include "groups/scale.h"
#include "job/task.h"

static const uint64_t ENDS = (uint64_t)1 << 61;

typedef struct GroupScript {
    // Each is a macro, or else a LIST [ origin code ] for each group to read after its `begin`.
    Value parts[PART_COUNT];
    bool is_copied;    // each group takes its own copy of the macros
    bool is_classic;   // `each` is given the first two cells and false, and `end` is given true
    Value cell_names;  // a LIST: the variable for each cell of a row, or NULL
    Value key_name;    // the variable for the key, or NULL
    Value key_columns; // a LIST of the cells that the key was made of
    size_t mapped;     // this many cells, after the first, go to `$value` as a MAP
    const Adds *adds;  // or NULL
} GroupScript;

typedef struct Binding {
    Variable *variable;
    size_t cell;
} Binding;

// Records with their positions, which are 64-bit words.
typedef struct Output {
    Batch *batch;
    Buffer positions;
} Output;

typedef struct Shard {
    Feed feed;
    Vm *vm;
    GroupScript script;
    Value each, end, loop; // wired; the first two are the current group's if it has its own
    bool has_own_macros;   // which follow the frame
    FrameLayout layout;
    GroupTable table;
    Group *current; // whose frame the interpreter holds, or NULL

    Variable **cells, *key, *row_map; // any may be NULL
    Binding *bindings;                // those of the cells that `each` or `end` may read
    size_t binding_count;
    Binding *key_bindings; // the columns that only `end` carries, by their place in the key
    size_t key_binding_count;
    bool has_extras; // `each` or `end` needs the row map, or `each` the key

    const KeyedRow *next, *last; // of the lane, the latter being one past its end
    uint64_t base;               // the position of its chunk
    // The groups of the rows from `next` on, which are looked up a block at a time.
    Group *block[RECORDS_AT_A_TIME], **block_next, **block_end;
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
    // After a failure, until the next run.
    Part failed_part;
    const KeyedRow *failed_row; // NULL for `end`
    const Group *failed_group;
} Shard;

// Borrows the script. `*reason` is as for frame_layout_init. The shard starts as all zeros.
MUST_CHECK bool shard_start(Shard *shard, Vm *vm, GroupScript script, Value *reason);
void shard_finalize(Shard *shard);

// The lane must stay as it is until shard_run has returned OUTCOME_EXHAUSTED.
void shard_take_lane(Shard *shard, const Buffer *lane, uint64_t base);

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
