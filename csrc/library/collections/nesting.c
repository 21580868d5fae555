// Lists of lists: flattening, zipping, and their shapes as tensors.
#include "library/library.h"

enum { MAX_FLATTENED_LEVELS = 16 }; // as in Warp 10, which counts the innermost items as a level

// Lists can share their items, so a walk may be far longer than the lists are large.
static bool visit(Vm *vm, size_t depth, size_t most) {
    return depth < most ? vm_pace(vm, 1) : fail(vm, "finds items nested more than %zu deep", most);
}

static bool flatten_into(Vm *vm, List *flat, const List *list, size_t depth) {
    bool ok = list->size == 0 || visit(vm, depth + 1, MAX_FLATTENED_LEVELS);
    for (size_t i = 0; ok && i < list->size; i++) {
        Value item = list->items[i];
        ok = is_list(item) ? flatten_into(vm, flat, item.list, depth + 1)
                           : list_push_fresh(flat, share(item));
    }
    return ok;
}

static Value flattened(Vm *vm, const List *list) {
    size_t size = list->size; // which is enough for two levels
    for (size_t i = 0; i < list->size; i++) {
        size += is_list(list->items[i]) ? list->items[i].list->size : 0;
    }
    enum { MOST_RESERVED = 1024 }; // as one long list may be there many times
    OWNED Value flat = list_new(vm->heap, MAX(MIN(size, MOST_RESERVED), list->size));
    return !is_absent(flat) && flatten_into(vm, flat.list, list, 0) ? take(&flat) : ABSENT;
}

FUNCTION(flatten, "FLATTEN", "value -> value",
         "The items of nested lists, in one list. Anything but a list stays as it is.") {
    return push(vm, is_list(args[0]) ? flattened(vm, args[0].list) : share(args[0]));
}

FUNCTION(zip, "ZIP", "lists:LIST -> LIST",
         "Lists the first items of some lists, then the second... A list of one item repeats.") {
    const List *lists = args[0].list;
    if (!require_all(vm, lists, TYPE_LIST, "items")) {
        return false;
    }
    size_t count = 1;
    for (size_t i = 0; i < lists->size; i++) {
        size_t size = lists->items[i].list->size;
        if (size == 0 || (size > 1 && count > 1 && size != count)) {
            return fail(vm, "needs lists of one size, or of one item, and none empty");
        }
        count = MAX(count, size);
    }
    OWNED Value rows = list_new(vm->heap, count);
    bool ok = !is_absent(rows);
    for (size_t i = 0; ok && i < count; i++) {
        Value row = list_new(vm->heap, lists->size);
        ok = list_push(rows.list, row);
        for (size_t j = 0; ok && j < lists->size; j++) {
            const List *list = lists->items[j].list;
            ok = list_push_fresh(row.list, share(list->items[list->size > 1 ? i : 0]));
        }
    }
    return ok && push(vm, take(&rows));
}

// Shapes

// The sizes of a list, of its first item, of the first item of that... as a LIST.
static Value leading_shape(Vm *vm, Value tensor) {
    OWNED Value shape = list_new(vm->heap, 4);
    bool ok = !is_absent(shape);
    while (ok && is_list(tensor)) {
        ok = visit(vm, shape.list->size, MAX_NESTING) &&
             list_push(shape.list, long_value(tensor.list->size));
        tensor = tensor.list->size > 0 ? tensor.list->items[0] : NULL_VALUE;
    }
    return ok ? take(&shape) : ABSENT;
}

// Clears `*fits` unless a list has a shape, from the dimension `depth` on.
static bool check_shape(Vm *vm, const List *list, const List *shape, size_t depth, bool *fits) {
    bool ok = visit(vm, depth, MAX_NESTING), nests = depth + 1 < shape->size;
    *fits = list->size == shape->items[depth].integer;
    for (size_t i = 0; ok && *fits && i < list->size; i++) {
        *fits = is_list(list->items[i]) == nests;
        ok = !*fits || !nests || check_shape(vm, list->items[i].list, shape, depth + 1, fits);
    }
    return ok;
}

// Fails and returns ABSENT for lists that have no shape, unless they are `trusted`.
static Value shape_of(Vm *vm, Value tensor, bool trusted) {
    OWNED Value shape = leading_shape(vm, tensor);
    bool fits = true;
    bool ok = !is_absent(shape) &&
              (trusted || check_shape(vm, tensor.list, shape.list, 0, &fits)) &&
              (fits || fail(vm, "needs the lists at each depth to be of one size"));
    return ok ? take(&shape) : ABSENT;
}

FUNCTION(tensor_shape, "SHAPE", "tensor:LIST fast:BOOLEAN? -> LIST",
         "The size of nested lists at each depth. With `fast`, only first items are looked at.") {
    return push(vm, shape_of(vm, args[0], flag_or(args[1], false)));
}

FUNCTION(has_shape, "CHECKSHAPE", "tensor:LIST -> BOOLEAN",
         "Whether nested lists are of one size at each depth.") {
    OWNED Value shape = leading_shape(vm, args[0]);
    bool fits;
    return !is_absent(shape) && check_shape(vm, args[0].list, shape.list, 0, &fits) &&
           push_boolean(vm, fits);
}

static bool widen_hull(Vm *vm, List *hull, const List *list, size_t depth) {
    bool ok =
        visit(vm, depth, MAX_NESTING) && (depth < hull->size || list_push(hull, long_value(0)));
    if (ok) {
        hull->items[depth].integer = MAX(hull->items[depth].integer, list->size);
    }
    for (size_t i = 0; ok && i < list->size; i++) {
        ok = !is_list(list->items[i]) || widen_hull(vm, hull, list->items[i].list, depth + 1);
    }
    return ok;
}

FUNCTION(hull_shape, "HULLSHAPE", "lists:LIST -> LIST",
         "The largest size of nested lists at each depth.") {
    OWNED Value hull = list_new(vm->heap, 4);
    return !is_absent(hull) && widen_hull(vm, hull.list, args[0].list, 0) && push(vm, take(&hull));
}

// A list of lists of `size` items each, which divides their number.
static Value cut_into_rows(Heap *heap, const List *items, size_t size) {
    OWNED Value rows = list_new(heap, items->size / size);
    bool ok = !is_absent(rows);
    for (size_t start = 0; ok && start < items->size; start += size) {
        ok = list_push(rows.list, list_of(heap, items->items + start, size));
    }
    return ok ? take(&rows) : ABSENT;
}

FUNCTION(reshape, "RESHAPE", "tensor:LIST shape:LIST -> LIST",
         "Puts the items of nested lists, in order, into lists of another shape.") {
    const List *shape = args[1].list;
    if (!require_all(vm, shape, TYPE_LONG, "sizes")) {
        return false;
    }
    OWNED Value tensor = flattened(vm, args[0].list);
    if (is_absent(tensor)) {
        return false;
    }
    int64_t left = tensor.list->size;
    for (size_t i = 0; i < shape->size; i++) {
        int64_t size = shape->items[i].integer;
        left = size > 0 && left % size == 0 ? left / size : 0;
    }
    if (left != 1) {
        return fail(vm, "needs sizes above 0 whose product is %u, the number of items",
                    tensor.list->size);
    }
    for (size_t i = shape->size; i > 1 && !is_absent(tensor); i--) {
        assign(&tensor, cut_into_rows(vm->heap, tensor.list, (size_t)shape->items[i - 1].integer));
    }
    return push(vm, take(&tensor));
}

typedef struct Permutation {
    Vm *vm;
    Value tensor;
    const List *shape, *axes;
    int64_t *indices; // in the tensor, of the item that is being placed
} Permutation;

// The tensor may not have the shape that it was trusted to have.
static Value current_item(const Permutation *permutation) {
    Value item = permutation->tensor;
    for (size_t i = 0; i < permutation->axes->size; i++) {
        if (!is_list(item) || permutation->indices[i] >= item.list->size) {
            vm_record_error(permutation->vm, "finds a list that lacks some of its items");
            return ABSENT;
        }
        item = item.list->items[permutation->indices[i]];
    }
    return share(item);
}

static Value permuted(Permutation *permutation, size_t depth) {
    if (depth == permutation->axes->size) {
        return current_item(permutation);
    }
    int64_t axis = permutation->axes->items[depth].integer;
    int64_t size = permutation->shape->items[axis].integer;
    OWNED Value list = list_new(permutation->vm->heap, (size_t)size);
    bool ok = !is_absent(list) && visit(permutation->vm, depth, MAX_NESTING);
    for (int64_t i = 0; ok && i < size; i++) {
        permutation->indices[axis] = i;
        ok = list_push(list.list, permuted(permutation, depth + 1));
    }
    return ok ? take(&list) : ABSENT;
}

FUNCTION(permute, "PERMUTE", "tensor:LIST axes:LIST fast:BOOLEAN? -> LIST",
         "Reorders the dimensions of nested lists. With `fast`, their shape is not checked.") {
    const List *axes = args[1].list;
    OWNED Value shape = shape_of(vm, args[0], flag_or(args[2], false));
    SCRATCH int64_t *indices = calloc((size_t)axes->size + 1, sizeof *indices);
    if (is_absent(shape) || !indices || !require_all(vm, axes, TYPE_LONG, "dimensions")) {
        return false;
    }
    bool valid = axes->size > 0 && axes->size <= shape.list->size;
    for (size_t i = 0; valid && i < axes->size; i++) {
        int64_t axis = axes->items[i].integer;
        valid = axis >= 0 && axis < axes->size && indices[axis]++ == 0;
    }
    if (!valid) {
        return fail(vm, "needs each of the first dimensions once, counted from 0, and has %u",
                    shape.list->size);
    }
    return push(vm, permuted(&(Permutation){vm, args[0], shape.list, axes, indices}, 0));
}
