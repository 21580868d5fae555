// The records of a SequenceFile. Its header and its compression are the host's, which passes them
// on in one of two layouts. Sizes take four bytes, the highest first.
//
// - Records, as in a file without compression: the size of the key and value together, the size of
//   the key, the key and the value. Between records may stand -1 and the file's sync marker.
// - Blocks: the number of records, the sizes of the BlockParts, and those parts.
#pragma once

#include "hadoop/read_buffer.h"
#include "hadoop/writable.h"

enum { SIZE_BYTES = 4, SYNC_ESCAPE = -1, SYNC_SIZE = 16 };

typedef enum BlockPart { KEY_SIZES, KEYS, VALUE_SIZES, VALUES, BLOCK_PARTS } BlockPart;

typedef enum SequenceForm { AS_VALUES, AS_TEXT, AS_BINARY } SequenceForm;

typedef struct SequenceOptions {
    Text key_class, value_class, declarations; // copied
    char sync[SYNC_SIZE];
    bool in_blocks;
    SequenceForm form;
    bool strict;
} SequenceOptions;

// Reads up to the first sync that starts at or after the split's end. Takes the stream. NULL if
// there is no stream or memory runs out.
Source *sequence_records_new(Split split, SequenceOptions options);

typedef struct SequencePacker {
    Writables writables;
    WritableClass key_class, value_class;
    bool in_blocks;
    Buffer parts[BLOCK_PARTS]; // without blocks, whole records go in the first
} SequencePacker;

// Fails, and adds nothing, if the record does not fit the classes.
MUST_CHECK bool sequence_pack(SequencePacker *packer, Record record);
