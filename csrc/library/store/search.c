// FIND, FINDSETS and FINDSTATS, and the search that FETCH and DELETE share with them.
#include "library/store/search.h"

#include "library/series/matching.h"

bool long_parameter(Vm *vm, const Map *parameters, const char *key, int64_t least,
                    int64_t *number) {
    Value value = parameter(parameters, key);
    if (is_absent(value)) {
        return true;
    }
    if (!is_long(value)) {
        return fail(vm, "needs a LONG under '%s', not a %s", key, misfit(vm, value));
    }
    *number = value.integer;
    return *number >= least || fail(vm, "needs at least %" PRId64 " under '%s'", least, key);
}

Value name_parameters(Heap *heap, const List *list, const char *const *keys) {
    OWNED Value parameters = map_new(heap, list->size);
    for (size_t i = 0; !is_absent(parameters) && i < list->size; i++) {
        if (!map_put_text(parameters.map, keys[i], share(list->items[i]))) {
            return ABSENT;
        }
    }
    return take(&parameters);
}

bool add_to_total(Vm *vm, const char *key, size_t more, int64_t *total) {
    Value *state = vm_state(vm, key);
    if (state) {
        *total = (is_long(*state) ? state->integer : 0) + (int64_t)more;
        *state = long_value(*total);
    }
    return state;
}

bool ask_if_server(Vm *vm, bool *is_server) {
    Value answer = vm_call_host(vm, "store_is_server", NULL, 0);
    *is_server = is_boolean(answer) && answer.integer;
    return !is_absent(answer);
}

static bool needs_a_server(Vm *vm, const char *key) {
    bool is_server;
    return ask_if_server(vm, &is_server) &&
           (is_server || fail(vm, "needs a Warp 10 server for '%s'", key));
}

static bool check_server_key(Vm *vm, const Map *parameters, const char *key) {
    int64_t tick;
    return is_absent(parameter(parameters, key)) ||
           (needs_a_server(vm, key) && long_parameter(vm, parameters, key, INT64_MIN, &tick));
}

static Value stored_series(Vm *vm, Value name, Value labels) {
    return vm_call_host(vm, "stored_series", (Value[]){name, labels}, 2);
}

// What has been found is a MAP from [ name labels ] to the series, so that none is there twice.
static Value identity_of(Heap *heap, const Series *series) {
    return list_of(heap, (Value[]){series->name, series->labels}, 2);
}

static bool note(Map *found, Value series) {
    return map_put(found, identity_of(heap_of(found), series.series), share(series));
}

static bool note_if_new(Map *found, Value series) {
    OWNED Value identity = identity_of(heap_of(found), series.series);
    return !is_absent(identity) &&
           (map_find(found, identity) || map_put(found, take(&identity), share(series)));
}

// Notes the series with this name and the labels of `model`, or an empty one if there is none. It
// has the model's attributes, as a server goes straight to the points.
static bool note_like(Vm *vm, Map *found, Value name, const Series *model) {
    OWNED Value stored = stored_series(vm, name, model->labels);
    bool ok = !is_absent(stored);
    for (size_t i = 0; ok && i < stored.list->size; i++) {
        assign(&stored.list->items[i].series->attributes, share(model->attributes));
        ok = note_if_new(found, stored.list->items[i]);
    }
    if (!ok || stored.list->size > 0) {
        return ok;
    }
    OWNED Value empty = series_new(vm->heap, TYPE_GTS);
    if (is_absent(empty)) {
        return false;
    }
    series_copy_metadata(empty.series, model);
    assign(&empty.series->name, copy_if_view(vm->heap, share(name)));
    return !is_absent(empty.series->name) && note_if_new(found, empty);
}

// A bad regular expression is an error even if no series comes to be tried against it.
static bool require_sound(Vm *vm, const Selector *selector) {
    bool holds, ok = condition_holds(vm, selector->name, selector->name, &holds);
    FOR_ENTRIES (entry, selector->labels.map) {
        ok = ok && condition_holds(vm, entry->value, entry->value, &holds);
    }
    return ok;
}

// At least the series that the selector chooses. Only a server can tell when one was last active.
static Value candidates_for(Vm *vm, const Selector *selector, const Map *parameters) {
    Value active = parameter(parameters, "active.after");
    Value quiet = parameter(parameters, "quiet.after");
    const Value args[] = {selector->name, selector->labels, is_absent(active) ? NULL_VALUE : active,
                          is_absent(quiet) ? NULL_VALUE : quiet,
                          boolean_value(is_switched_on(parameters, "showuuid"))};
    return vm_call_host(vm, "candidate_series", args, COUNT_OF(args));
}

// The selector's labels are its own to change.
static bool note_selected(Vm *vm, Map *found, const Selector *selector, const Map *parameters) {
    // A server takes these from the token, whatever the script asks for.
    static const char *const ignored[] = {".app", ".owner", ".producer"};
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        OWNED Value key = string_from(vm->heap, ignored[i]);
        release(is_absent(key) ? ABSENT : map_remove(selector->labels.map, key));
    }
    OWNED Value candidates =
        require_sound(vm, selector) ? candidates_for(vm, selector, parameters) : ABSENT;
    bool ok = !is_absent(candidates), matches;
    for (size_t i = 0; ok && i < candidates.list->size; i++) {
        Value series = candidates.list->items[i];
        ok = selector_matches(vm, selector, series.series, &matches) &&
             (!matches || note(found, series));
    }
    return ok;
}

static bool note_by_text(Vm *vm, Map *found, Value text, const Map *parameters) {
    OWNED_SELECTOR Selector selector = {0};
    if (!is_string(text)) {
        return fail(vm, "needs selectors that are strings, not a %s", misfit(vm, text));
    }
    if (!selector_parse(vm, text, &selector)) {
        return false;
    }
    // A server takes the braces between labels and attributes for text, which no label then fits.
    if (!is_absent(selector.attributes)) {
        return !vm->settings.strict ||
               fail(vm, "finds nothing for '%.*s': put conditions on attributes among the labels",
                    SHOWN(text));
    }
    return note_selected(vm, found, &selector, parameters);
}

static bool note_by_conditions(Vm *vm, Map *found, const Map *parameters) {
    Value name = parameter(parameters, "class"), labels = parameter(parameters, "labels");
    if (!is_string(name) || !is_map(labels)) {
        return fail(vm, "needs a 'class' STRING with a 'labels' MAP, a 'selector' or 'selectors'");
    }
    FOR_ENTRIES (entry, labels.map) {
        if (!is_string(entry->key) || !is_string(entry->value)) {
            return fail(vm, "needs labels whose names and conditions are strings");
        }
    }
    OWNED_SELECTOR Selector selector = {share(name), map_clone(labels), ABSENT};
    return !is_absent(selector.labels) && note_selected(vm, found, &selector, parameters);
}

static bool require_list(Vm *vm, Value value, const char *key) {
    return is_list(value) || fail(vm, "needs a LIST under '%s'", key);
}

static bool note_by_models(Vm *vm, Map *found, Value models) {
    bool ok = require_list(vm, models, "gts") && require_items(vm, models.list, GTS_OR_ENCODER);
    for (size_t i = 0; ok && i < models.list->size; i++) {
        const Series *model = models.list->items[i].series;
        ok = note_like(vm, found, model->name, model);
    }
    return ok;
}

static bool note_by_selectors(Vm *vm, Map *found, const Map *parameters) {
    Value several = parameter(parameters, "selectors"), one = parameter(parameters, "selector");
    if (!is_absent(several)) {
        bool ok = require_list(vm, several, "selectors");
        for (size_t i = 0; ok && i < several.list->size; i++) {
            ok = note_by_text(vm, found, several.list->items[i], parameters);
        }
        return ok;
    }
    return !is_absent(one) ? note_by_text(vm, found, one, parameters)
                           : note_by_conditions(vm, found, parameters);
}

// A LIST of the stored series that are like `models`, or if that is ABSENT, that fit the selectors.
static Value search(Vm *vm, const Map *parameters, Value models) {
    if (vm->settings.as_server && vm->parent) {
        vm_record_error(vm, "has no store on a server while a macro is being loaded");
        return ABSENT;
    }
    int64_t skip = 0, most = INT64_MAX;
    Value priority = parameter(parameters, "priority");
    OWNED Value found = map_new(vm->heap, 0);
    bool ok = !is_absent(found) && check_server_key(vm, parameters, "active.after") &&
              check_server_key(vm, parameters, "quiet.after") &&
              (is_absent(priority) || require_list(vm, priority, "priority")) &&
              long_parameter(vm, parameters, "gskip", 0, &skip) &&
              long_parameter(vm, parameters, "gcount", 0, &most) &&
              (is_absent(models) ? note_by_selectors(vm, found.map, parameters)
                                 : note_by_models(vm, found.map, models));
    OWNED Value all = ok ? map_values(found.map) : ABSENT;
    if (is_absent(all)) {
        return ABSENT;
    }
    skip = MIN(skip, all.list->size);
    return list_of(vm->heap, all.list->items + skip, (size_t)MIN(most, all.list->size - skip));
}

static bool count_found(Vm *vm, Value found) {
    int64_t total;
    return !is_absent(found) && add_to_total(vm, "series found", found.list->size, &total) &&
           (total <= vm->limits.series ||
            fail(vm, "has found %" PRId64 " series in all, more than MAXGTS allows", total));
}

// Adds to each series its namesakes: those with the same labels and one of `names`.
static Value with_extras(Vm *vm, const List *chosen, Value names) {
    OWNED Value found = map_new(vm->heap, chosen->size);
    bool ok = !is_absent(found) && require_list(vm, names, "extra") &&
              require_all(vm, names.list, TYPE_STRING, "extra names");
    for (size_t i = 0; ok && i < chosen->size; i++) {
        ok = note(found.map, chosen->items[i]);
        for (size_t j = 0; ok && j < names.list->size; j++) {
            ok = note_like(vm, found.map, names.list->items[j], chosen->items[i].series);
        }
    }
    return ok ? map_values(found.map) : ABSENT;
}

Value series_to_fetch(Vm *vm, const Map *parameters) {
    Value models = parameter(parameters, "gts"), extra = parameter(parameters, "extra");
    bool ok =
        (is_absent(parameter(parameters, "metaset")) ||
         fail(vm, "needs a Warp 10 server to run the script, as only that can open a 'metaset'")) &&
        (!is_switched_on(parameters, "showuuid") || needs_a_server(vm, "showuuid")) &&
        (is_absent(models) || is_absent(extra) || fail(vm, "needs 'gts' or 'extra', not both"));
    OWNED Value found = ok ? search(vm, parameters, models) : ABSENT;
    if (!count_found(vm, found)) {
        return ABSENT;
    }
    return is_absent(extra) ? take(&found) : with_extras(vm, found.list, extra);
}

// Whether a map is the labels of `token class labels`, rather than parameters by name.
static bool ends_three_levels(const Vm *vm, const Map *map) {
    bool selects = map_find_text(map, "selector") || map_find_text(map, "selectors") ||
                   (map_find_text(map, "class") && map_find_text(map, "labels"));
    return !selects && vm_depth(vm) >= 2 && is_string(vm->top[-1]) && is_string(vm->top[-2]);
}

static Value parameters_of_find(Vm *vm, Value argument) {
    static const char *const keys[] = {"token", "class", "labels", "showuuid"};
    if (is_map(argument) && !ends_three_levels(vm, argument.map)) {
        return share(argument);
    }
    if (is_map(argument)) {
        OWNED Value levels = list_of(vm->heap, (Value[]){vm->top[-2], vm->top[-1], argument}, 3);
        vm_drop(vm, 2);
        return is_absent(levels) ? ABSENT : name_parameters(vm->heap, levels.list, keys);
    }
    if (argument.list->size < 3 || argument.list->size > COUNT_OF(keys)) {
        vm_record_error(vm, "needs [ token class labels ], or a map");
        return ABSENT;
    }
    OWNED Value parameters = name_parameters(vm->heap, argument.list, keys);
    bool ok = !is_absent(parameters) &&
              (!is_switched_on(parameters.map, "showuuid") || needs_a_server(vm, "showuuid"));
    return ok ? take(&parameters) : ABSENT;
}

static Value search_by_argument(Vm *vm, Value argument) {
    OWNED Value parameters = parameters_of_find(vm, argument);
    return is_absent(parameters) ? ABSENT : search(vm, parameters.map, ABSENT);
}

static Value without_points(MAYBE_UNUSED Vm *vm, Value series, MAYBE_UNUSED const Value *args) {
    return series_like(series.series, TYPE_GTS);
}

bool push_found(Vm *vm, Value found) {
    return count_found(vm, found) && push_for_each(vm, &found, GTS_OR_ENCODER, without_points);
}

Value find_by_selector(Vm *vm, Value selector) {
    OWNED Value parameters = map_new(vm->heap, 1);
    bool ok = !is_absent(parameters) && map_put_text(parameters.map, "selector", share(selector));
    return ok ? search(vm, parameters.map, ABSENT) : ABSENT;
}

STATEFUL_FUNCTION(find, "FIND", "... parameters:LIST|MAP -> LIST",
                  "The stored series that [ token class labels ] selects, without their points.") {
    OWNED Value found = search_by_argument(vm, args[0]);
    return push_found(vm, found);
}

// Adds each value to the SET under its key.
static bool add_to_sets(Map *sets, const Map *labels) {
    FOR_ENTRIES (entry, labels) {
        Value *set = map_find(sets, entry->key);
        if (set ? !set_add(set->map, share(entry->value))
                : !map_put(sets, share(entry->key), set_of(heap_of(sets), &entry->value, 1))) {
            return false;
        }
    }
    return true;
}

static Value sets_as_lists(Value sets) {
    FOR_ENTRIES (entry, sets.map) {
        Value list = map_keys(entry->value.map);
        if (is_absent(list)) {
            return ABSENT;
        }
        assign(&entry->value, list);
    }
    return share(sets);
}

STATEFUL_FUNCTION(find_sets, "FINDSETS",
                  "... parameters:LIST|MAP -> names:LIST labels:MAP attributes:MAP",
                  "The distinct names, label values and attribute values of what FIND finds.") {
    OWNED Value found = search_by_argument(vm, args[0]);
    OWNED Value names = set_new(vm->heap, 0);
    OWNED Value labels = map_new(vm->heap, 0);
    OWNED Value attributes = map_new(vm->heap, 0);
    bool ok =
        !is_absent(found) && !is_absent(names) && !is_absent(labels) && !is_absent(attributes);
    for (size_t i = 0; ok && i < found.list->size; i++) {
        const Series *series = found.list->items[i].series;
        ok = set_add(names.map, share(series->name)) &&
             add_to_sets(labels.map, series->labels.map) &&
             add_to_sets(attributes.map, series->attributes.map);
    }
    return ok && push(vm, map_keys(names.map)) && push(vm, sets_as_lists(labels)) &&
           push(vm, sets_as_lists(attributes));
}

STATEFUL_FUNCTION(find_statistics, "FINDSTATS", "... parameters:LIST|MAP -> MAP",
                  "How many series, names, labels and label values FIND finds, exactly.") {
    OWNED Value found = search_by_argument(vm, args[0]);
    return !is_absent(found) && push(vm, vm_call_host(vm, "series_statistics", &found, 1));
}
