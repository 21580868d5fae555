// The values of a SequenceFile that is compressed record by record. Most are so short that a call
// of the host would take ten times as long as the work, so runs of them are decompressed here.
#pragma once

#include "hadoop/sequence.h"

typedef struct RecordCodec RecordCodec;

// `*codec` is NULL if only the host can decompress what has this name.
MUST_CHECK bool record_codec_named(Vm *vm, Text name, const RecordCodec **codec, void **workspace);

typedef struct RecordRun {
    const RecordCodec *codec;
    void *workspace;
    Text data, sync;
    int64_t split_left; // a sync marker this far into the data ends the split
} RecordRun;

// Adds the records that start the data to `out`, as a file without compression has them, and gives
// how many bytes they took. It stops at anything long, unusual or unsound, which is for the host.
size_t decompress_records(RecordRun run, Buffer *out);
