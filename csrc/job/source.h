// Where a job's records come from.
#pragma once

#include "vm/feed.h"

enum { MAX_LINE_SIZE = 256 << 20 };

struct ColumnBlock;

typedef struct Source {
    // Gives up to `*count` records, which the caller releases, and sets `*count` to how many: 0
    // only at the end. Strings may be views of the source's memory; it calls vm_copy_out_views
    // before it reuses that. For bad input it fails with the cause and the offset, having first
    // given all the records before that.
    bool (*read)(struct Source *source, Vm *vm, Record *records, size_t *count);
    void (*free)(struct Source *source);
    // Or NULL. It gives the next rows of a table instead: see job/columns.h. It stops before a bad
    // one, and leaves that to `read`.
    bool (*read_columns)(struct Source *source, Vm *vm, struct ColumnBlock *block);
    // Set by a read that fails for one bad record, which the next read goes on after: its key, and
    // a view of its text.
    Record rejected;
    bool may_wait; // the next read could wait for a pipe, so what is ready should go out first
    _Atomic int64_t covered; // bytes of its split that it has passed, for a progress bar
    // The bytes that its interpreter has had from other sources, and will have in all. Or zeros.
    int64_t before, total;
} Source;

// Where a reader's bytes come from.
typedef struct Stream {
    // Reads up to `*size` bytes and sets `*size` to how many: 0 only at the end.
    bool (*read)(struct Stream *stream, Vm *vm, char *bytes, size_t *size);
    void (*free)(struct Stream *stream);
    int64_t origin; // for a stream that decodes a file: where in it the latest bytes came from
} Stream;

// Reads from where the descriptor stands, and leaves it open. NULL if memory runs out.
Stream *descriptor_stream_new(int descriptor);

// What any write to a file alters.
typedef struct FileStamp {
    int64_t size, changed; // st_ctime in nanoseconds
} FileStamp;

// Reads a regular file likewise, for as long as it has that stamp. Then `rest`, which it takes,
// goes on from where the descriptor stands. NULL if there is no `rest` or memory runs out.
Stream *unchanged_file_stream_new(int descriptor, FileStamp stamp, Stream *rest);

// Whether a read would not block. It waits a moment, short enough for a job to be cancelled.
bool descriptor_wait(int descriptor);
