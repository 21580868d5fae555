// One script over one split: the calling convention of WarpScriptInputFormat.
#pragma once

#include "job/adds.h"
#include "job/batch.h"
#include "job/table_rows.h"

enum { RECORDS_AT_A_TIME = 256 }; // they stay in the first-level cache between reader and script
enum { LONGEST_DELAY_NANOSECONDS = 50000000 }; // before a record that is ready goes out

// What a script is given for a record, and what becomes of the stack that it leaves.
typedef enum Convention {
    CONVENTION_PAIRS,  // the key, the value and false; each level is a [ key value ] to emit
    CONVENTION_VALUES, // the value and false; each level is a value to emit, with a NULL key
    // The items of the value, the first on top. One value is emitted: the only level, or else a
    // list of all, the top first.
    CONVENTION_CALLS,
    CONVENTION_UNCHANGED, // there is no script, and each record is emitted as it is
} Convention;

typedef struct Task {
    Vm *vm;
    Convention convention;
    Value script, loop;
    Feed feed;
    Adds adds;
    TableRows table;      // in place of records, where the job and the source allow
    const Record *failed; // the record that the script or the source failed on, until the next run
    size_t count;
    Record records[RECORDS_AT_A_TIME];
} Task;

typedef enum Outcome {
    OUTCOME_MORE, // the output should be passed on before the source is run again
    OUTCOME_EXHAUSTED,
    OUTCOME_SCRIPT_FAILED, // running again goes on with the next record
    OUTCOME_SOURCE_FAILED,
} Outcome;

// Takes `script`, which is NULL for CONVENTION_UNCHANGED. The task starts as all zeros.
MUST_CHECK bool task_start(Task *task, Vm *vm, Value script);
void task_finalize(Task *task);

// Emits the stack, which a task may do before it starts.
MUST_CHECK bool task_emit(Task *task, Vm *vm, Batch *output);

// Until this returns OUTCOME_EXHAUSTED, the task may hold views of the source, and runs no other.
Outcome task_run(Task *task, Source *source, Batch *output);

INLINE bool task_has_records_left(const Task *task) {
    return task->feed.next < task->records + task->count;
}

// Sees to it that there are records from `feed.next` on, unless the source is exhausted.
MUST_CHECK bool task_read(Task *task, Source *source);

// Makes the last call, with only `true` on the stack.
MUST_CHECK bool task_finish(Task *task, Batch *output);
