// libFuzzer's way into each parser of the core. WARPSCRIPT_TARGET names one; seeds.py gives each
// its first inputs, in the layouts described here.
#include "compiler/program.h"
#include "hadoop/lines.h"
#include "hadoop/sequence.h"
#include "job/text_input.h"
#include "shuffle/pack.h"
#include "table/text/reader.h"
#include "table/text/repeated_hours.h"
#include "table/text/survey.h"
#include "time/clock.h"
#include "time/zone.h"

#include <stdio.h>

enum { MOST_OPERATIONS = 5000, MOST_CELLS = 1000, MOST_NANOSECONDS = 200000000, HOT = 2 };

static const char DECLARATIONS[] =
    "example.TextArray=array:" HADOOP_IO "Text\n"
    "example.Any=generic:example.Any,example.TextArray," HADOOP_IO "MapWritable";

// The host

typedef struct Run {
    Value input; // BYTES
    int64_t deadline;
} Run;

// Its gzip changes nothing, so that mutations reach the points inside a wrapper.
static bool serve(Vm *vm, const char *service, const Value *args, MAYBE_UNUSED size_t count,
                  Value *result) {
    if (strstr(service, "gzip") || strcmp(service, "gunzip") == 0) {
        *result = share(args[0]);
    } else if (strcmp(service, "library_files") == 0) {
        *result = list_new(vm->heap, 0);
    } else if (strcmp(service, "declare_decimal_forms") == 0) {
        *result = NULL_VALUE;
    } else if (strcmp(service, "read_time_zone") == 0) {
        *result = share(((const Run *)vm->settings.host_state)->input);
    }
    return !is_absent(*result) || fail(vm, "needs Python");
}

// A script can lift MAXOPS, or sleep.
static bool poll_clock(Vm *vm) {
    return clock_steady() < ((const Run *)vm->settings.host_state)->deadline ||
           vm_raise(vm, SIGNAL_INTERRUPT);
}

// Parsers that scripts reach

static void evaluate(Vm *vm, Text code) {
    OWNED Value text = string_decode(vm->heap, code.bytes, code.size);
    if (is_absent(text) || !vm_eval(vm, text, NULL_VALUE)) {
        failure_clear(&vm->failure);
    }
}

static void run_code(Vm *vm, Text input, MAYBE_UNUSED const char *script) { evaluate(vm, input); }

// Each line of the script has the input to itself.
static void run_on_bytes(Vm *vm, Text input, const char *script) {
    for (Text lines = {script, strlen(script)}; lines.size > 0; vm_drop(vm, vm_depth(vm))) {
        Text line = text_next(&lines, '\n');
        if (push(vm, bytes_new(vm->heap, input.bytes, input.size))) {
            evaluate(vm, line);
        }
    }
}

// The input is STRINGs, with a zero byte between each and the next.
static void run_on_strings(Vm *vm, Text input, const char *script) {
    for (bool ok = true; ok && input.size > 0;) {
        Text field = text_next(&input, '\0');
        ok = push(vm, string_decode(vm->heap, field.bytes, field.size));
    }
    evaluate(vm, (Text){script, strlen(script)});
}

// Readers of files

typedef struct Trickle {
    Stream stream;
    Text unread;
    size_t step;
} Trickle;

static bool read_trickle(Stream *stream, MAYBE_UNUSED Vm *vm, char *bytes, size_t *size) {
    Trickle *self = (Trickle *)stream;
    *size = MIN(*size, MIN(self->step, self->unread.size));
    memcpy(bytes, self->unread.bytes, *size);
    self->unread = text_after(self->unread, *size);
    return true;
}

static void free_trickle(Stream *stream) { free(stream); }

static unsigned next_setting(Text *input) {
    unsigned setting = input->size > 0 ? (unsigned char)*input->bytes : 0;
    *input = text_after(*input, input->size > 0);
    return setting;
}

// Three bytes, then the file: how much comes at a time, where the split starts, and its length.
// For the first and last, 0 is all.
static Split split_of(Text input) {
    unsigned step = next_setting(&input), start = next_setting(&input);
    unsigned length = next_setting(&input);
    Trickle *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (Trickle){{read_trickle, free_trickle, 0}, input, step ? step : SIZE_MAX};
    }
    return (Split){(Stream *)stream, start, length ? start + length : INT64_MAX, 0, false};
}

// Copying each record has the sanitizer look at all its bytes.
static void drain(Vm *vm, Source *source) {
    Record records[8];
    for (size_t count = COUNT_OF(records);
         source && source->read(source, vm, records, &count) && count > 0;
         count = COUNT_OF(records)) {
        for (size_t i = 0; i < count; i++) {
            OWNED Value key = records[i].key;
            OWNED Value value = records[i].value;
            release(value_copy(vm->heap, key));
            release(value_copy(vm->heap, value));
        }
    }
    if (source) {
        source->free(source);
    }
}

// A byte of flags, a delimiter and a zero byte, then a split.
static void read_lines(Vm *vm, Text input, MAYBE_UNUSED const char *script) {
    unsigned flags = next_setting(&input);
    Text delimiter = text_next(&input, '\0');
    LineOptions options = {
        .delimiter = delimiter.bytes,
        .delimiter_size = delimiter.size,
        .skip_from_size = flags & 1 ? 20 : INT64_MAX,
        .header_lines = flags & 2,
        .separator = flags & 4 ? '\t' : NO_SEPARATOR,
        .strict = flags & 8,
        .is_single_byte = flags & 16,
    };
    for (size_t i = 0; i < COUNT_OF(options.high_characters); i++) {
        options.high_characters[i] = (uint16_t)(0x80 + 32 * i);
    }
    drain(vm, lines_new(split_of(input), options));
}

// A split, which is read as a file of series and then by PARSE.
static void read_series(Vm *vm, Text input, const char *script) {
    LineOptions options = {"", .skip_from_size = INT64_MAX, .separator = NO_SEPARATOR};
    Source *lines = lines_new(split_of(input), options);
    drain(vm, lines ? series_source_new(lines) : NULL);
    failure_clear(&vm->failure);
    run_on_strings(vm, input, script);
}

// A byte of flags, a line for the class of the keys and one for that of the values, then a split
// whose sync marker is zeros.
static void read_sequence(Vm *vm, Text input, MAYBE_UNUSED const char *script) {
    unsigned flags = next_setting(&input);
    SequenceOptions options = {
        .declarations = {DECLARATIONS, sizeof DECLARATIONS - 1},
        .in_blocks = flags & 1,
        .strict = flags & 2,
        .form = (SequenceForm)((flags >> 2) % (AS_BINARY + 1)),
    };
    options.key_class = text_next(&input, '\n');
    options.value_class = text_next(&input, '\n');
    drain(vm, sequence_records_new(split_of(input), options));
}

// A line for the class, then an instance.
static void read_writable(Vm *vm, Text input, MAYBE_UNUSED const char *script) {
    Writables writables = {vm, .declarations = {DECLARATIONS, sizeof DECLARATIONS - 1}};
    WritableClass class;
    if (!writable_class(&writables, text_next(&input, '\n'), &class)) {
        return;
    }
    OWNED Value value = writable_decode(&writables, &class, input);
    OWNED_BUFFER Buffer written = {0};
    if (!is_absent(value) && writable_encode(&writables, &class, value, &written)) {
        release(writable_to_string(vm, &class, value));
    }
}

// Tables: three bytes of flags, then a split. The columns are a, b and c.

enum { FLAG_BYTES = 3 };

// With summer time from the last Sunday of March to that of October.
static Value changing_zone(Heap *heap) {
    Zone zone = {3600, 7200, {3, 5, 7, 7200}, {10, 5, 7, 10800}, 0};
    return bytes_new(heap, &zone, sizeof zone);
}

static Layout *layout_of(Text input, bool is_csv, size_t column_count) {
    unsigned flags = next_setting(&input), types = next_setting(&input),
             marks = next_setting(&input);
    Layout *layout = layout_new();
    if (!layout) {
        return NULL;
    }
    layout->syntax = is_csv ? (Syntax){NOTATION_CSV, ",;\t "[flags & 3], flags & 4, flags & 8, 3}
                            : (Syntax){.notation = (Notation)(1 + flags % 3)};
    layout->strict = marks & 128;
    layout->defuses_formulas = is_csv;
    layout->other_keys = flags & 16 ? OTHER_KEYS_REFUSED : OTHER_KEYS_IGNORED;
    layout->zone = flags & 32 ? changing_zone(&layout->heap) : NULL_VALUE;
    for (size_t i = 0; i < column_count; i++, types /= COLUMN_TIMESTAMP + 1) {
        TextColumn column = {
            .name = string_new(&layout->heap, &"abc"[i], 1),
            .field = is_csv && !(i == 1 && flags & 64) ? (int64_t)i : NO_FIELD,
            .type = (CellType)(types % (COLUMN_TIMESTAMP + 1)),
            .decimal = "\0.,"[marks % 3],
            .order = (DateOrder)(marks / 3 % 3),
            .pattern = flags & 128 ? string_from(&layout->heap, "d MMM[ H:mm]") : NULL_VALUE,
            .fallback = NULL_VALUE,
        };
        if (!layout_add(layout, column)) {
            break;
        }
    }
    return layout;
}

static Split table_split(Text input) {
    return split_of(text_after(input, MIN(input.size, FLAG_BYTES)));
}

static const Extent WHOLE_TABLE = {1, INT64_MAX};

// The number of rows, or -1.
static int64_t survey_rows(Vm *vm, Text input, Layout *layout, bool guesses) {
    Survey *survey = parser_new(sizeof *survey, table_split(input), layout, WHOLE_TABLE);
    int64_t rows = survey && survey_run(survey, vm, guesses) ? survey->rows : -1;
    if (survey) {
        survey_free(survey);
    }
    failure_clear(&vm->failure);
    return rows;
}

static void search_hours(Vm *vm, Text input, Layout *layout) {
    OWNED_BUFFER Buffer stretches = {0};
    Parser *parser = parser_new(sizeof *parser, table_split(input), layout, WHOLE_TABLE);
    if (parser) {
        assign(&layout->zone, changing_zone(&layout->heap));
        if (!find_repeated_hours(parser, vm, &stretches, &(int64_t){0})) {
            failure_clear(&vm->failure);
        }
        parser_free(parser);
    }
}

// The number of rows, good and bad, or -1 if it cannot go on to the end.
static int64_t read_rows(Vm *vm, Source *source) {
    for (int64_t rows = 0;;) {
        Record records[8];
        size_t count = COUNT_OF(records);
        source->rejected.key = ABSENT;
        if (!source->read(source, vm, records, &count)) {
            failure_clear(&vm->failure);
            if (is_absent(source->rejected.key)) {
                return -1;
            }
            records[0] = source->rejected;
            count = 1;
        } else if (count == 0) {
            return rows;
        }
        for (size_t i = 0; i < count; i++, rows++) {
            assert(records[i].key.integer == rows);
            release(value_copy(vm->heap, records[i].value));
            release(records[i].value);
        }
    }
}

// Every way through the text must count the same rows.
static void read_table(Vm *vm, Text input, const char *notation) {
    bool is_csv = strcmp(notation, "CSV") == 0;
    Layout *open_ended = layout_of(input, is_csv, 0);
    if (open_ended) {
        open_ended->other_keys = OTHER_KEYS_ADDED;
    }
    int64_t counted = survey_rows(vm, input, open_ended, false);
    int64_t surveyed = survey_rows(vm, input, layout_of(input, is_csv, 3), false);
    survey_rows(vm, input, layout_of(input, is_csv, 3), true);
    search_hours(vm, input, layout_of(input, is_csv, 1));
    ReaderOptions options = {.as_lists = input.size & 1};
    Source *source =
        table_reader_new(table_split(input), layout_of(input, is_csv, 3), WHOLE_TABLE, options);
    if (source) {
        int64_t read = read_rows(vm, source);
        assert(MIN(counted, MIN(surveyed, read)) < 0 || (counted == surveyed && read == surveyed));
        MAYBE_UNUSED bool ok = vm_copy_out_views(vm);
        source->free(source);
    }
}

// Values that were packed together. Each is packed again, and then given to the script.
static void read_packed(Vm *vm, Text input, const char *script) {
    OWNED_UNPACKER Unpacker unpacker = {.vm = vm, .reader = reader_over(input)};
    while (unpacker.reader.at < unpacker.reader.end && push(vm, unpack(&unpacker))) {
        OWNED_BUFFER Buffer packed = {0};
        OWNED_PACKER Packer packer = {.vm = vm, .out = &packed};
        if (pack(&packer, vm->top[-1]) && buffer_room(&packed, READ_SLACK)) {
            release(unpack_all(vm, (Text){packed.bytes, packed.size}));
        }
        failure_clear(&vm->failure);
        evaluate(vm, (Text){script, strlen(script)});
        vm_drop(vm, vm_depth(vm));
    }
}

// The targets

typedef struct Target {
    const char *name;
    void (*run)(Vm *vm, Text input, const char *script);
    const char *script;
} Target;

static const Target TARGETS[] = {
    {"scripts", run_code, NULL},
    {"json", run_on_strings, "JSON-> ->JSON JSON->"},
    {"input_format", read_series, "PARSE DUP WRAPRAW UNWRAP DROP <% TOSTRING PARSE %> FOREACH"},
    {"wrappers", run_on_bytes,
     "UNWRAP DUP SORT TOSTRING SWAP WRAPRAWOPT UNWRAP\n"
     "UNWRAPENCODER DUP MVVALUES SWAP WRAPRAW UNWRAPENCODER ->GTS\n"
     "DUP UNWRAPSIZE SWAP UNWRAPEMPTY"},
    {"packed", read_packed,
     "'v' STORE [ <% $v SNAPSHOT %> <% $v EVAL %> <% $v RESTORE %> <% 'a' $v MATCH %>\n"
     "<% [ $v mapper.sum 1 1 0 ] MAP %> <% $v FILLPREVIOUS WRAPRAW %>\n"
     "<% [ NEWGTS 1 NaN NaN NaN 1 ADDVALUE $v 0 0 0 ] MAP %> ] <% <% %> <% %> TRY %> FOREACH"},
    {"writables", read_writable, NULL},
    {"sequence_files", read_sequence, NULL},
    {"lines", read_lines, NULL},
    {"csv", read_table, "CSV"},
    {"json_tables", read_table, "JSON"},
    {"regexes", run_on_strings, "3 PICK 3 PICK MATCH DROP REPLACEALL"},
    {"time_zones", run_on_bytes,
     "[ MINLONG -1 0 1700000000 s MAXLONG ] <% 'Any' ->TSELEMENTS 'Any' TSELEMENTS-> %> FOREACH\n"
     "0 'Any' ISO8601 [ 2040 3 25 2 30 ] 'Any' TSELEMENTS-> 'Any' ISO8601"},
};

static const Target *target;

int LLVMFuzzerInitialize(MAYBE_UNUSED int *count, MAYBE_UNUSED char ***arguments) {
    const char *name = getenv("WARPSCRIPT_TARGET");
    for (size_t i = 0; name && i < COUNT_OF(TARGETS); i++) {
        target = strcmp(name, TARGETS[i].name) == 0 ? &TARGETS[i] : target;
    }
    if (!target) {
        (void)fputs("WARPSCRIPT_TARGET must name a target\n", stderr);
        exit(EXIT_FAILURE);
    }
    compiler_init();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const Host host = {serve, poll_clock};
    Run run = {.deadline = clock_steady() + MOST_NANOSECONDS};
    Vm *vm = vm_new((Settings){&host, &run, .ticks_per_second = 1000000, .hot = HOT});
    vm_set_limit(vm, &vm->limits.ops, MOST_OPERATIONS);
    vm_set_limit(vm, &vm->limits.cells, MOST_CELLS);
    run.input = bytes_new(vm->heap, data, size); // which adds the READ_SLACK that readers count on
    target->run(vm, text_of(run.input), target->script);
    release(run.input);
    vm_free(vm);
    return 0;
}
