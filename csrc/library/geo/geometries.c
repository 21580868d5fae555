// Shapes from and to WKT, WKB, GeoJSON, GML and KML. The geometry is
// warpscript_if/_services/geometry's work.
#include "library/geo/geo.h"

static const char PENDING_BUFFER[] = "geo buffer";

typedef struct Importer {
    const char *format;
    bool uniform;
} Importer;

// As the host gives cells.
typedef struct Corner {
    uint32_t level, north, east;
} Corner;

static Value shape_of_corners(Heap *heap, Value corners, bool uniform) {
    OWNED_BUFFER Buffer cells = {0};
    for (size_t i = 0; i < size_of(corners) / sizeof(Corner); i++) {
        Corner corner = ((const Corner *)corners.object)[i];
        int64_t hhcode = hhcode_interleave(corner.north, corner.east);
        cells_add(&cells, cell_at((uint64_t)hhcode, corner.level));
    }
    return uniform ? shape_new(heap, &cells) : shape_new_simplified(heap, &cells);
}

FUNCTION_BODY(import_geometry) {
    const Importer *importer = form->data;
    unsigned level = 0;
    Value *pending = vm_state(vm, PENDING_BUFFER);
    if (!pending || (is_long(args[1]) && !require_level(vm, args[1].integer, &level))) {
        return false;
    }
    OWNED Value buffer = take(pending);
    *pending = NULL_VALUE;
    OWNED Value format = string_from(vm->heap, importer->format);
    Value arguments[] = {format,
                         args[0],
                         buffer,
                         is_long(args[1]) ? long_value(level) : args[1],
                         args[2],
                         boolean_value(importer->uniform),
                         long_value(vm->limits.cells)};
    OWNED Value corners = is_absent(format)
                              ? ABSENT
                              : vm_call_host(vm, "cover_geometry", arguments, COUNT_OF(arguments));
    return is_bytes(corners) && push(vm, shape_of_corners(vm->heap, corners, importer->uniform));
}

// BYTES that hold a Box for each cell.
static Value boxes_of(Heap *heap, const Shape *shape) {
    SCRATCH size_t *order = shape_order(shape);
    OWNED_BUFFER Buffer boxes = {0};
    for (size_t i = 0; order && i < shape->count; i++) {
        GeoCell cell = shape->cells[order[i]];
        Box box = hhcode_box(cell_hhcode(cell), 2 * cell_level(cell));
        buffer_add(&boxes, &box, sizeof box);
    }
    return order ? buffer_bytes(heap, &boxes) : ABSENT;
}

FUNCTION_BODY(export_shape) {
    OWNED Value format = string_from(vm->heap, form->data);
    OWNED Value boxes = boxes_of(vm->heap, shape_of(args[0]));
    Value arguments[] = {format, boxes, boolean_value(flag_or(args[1], false))};
    return !is_absent(format) && !is_absent(boxes) &&
           push(vm, vm_call_host(vm, "write_cells", arguments, COUNT_OF(arguments)));
}

FUNCTION_BODY(convert_geometry) {
    OWNED Value format = string_from(vm->heap, form->data);
    Value arguments[] = {format, args[0]};
    return !is_absent(format) &&
           push(vm, vm_call_host(vm, "convert_geometry", arguments, COUNT_OF(arguments)));
}

#define IMPORTER(id, format, uniform, name, type, help)                                            \
    static const Importer id = {format, uniform};                                                  \
    DECLARE_FORM(import_geometry, &id, REACH_STATE, name,                                          \
                 "geometry:" type " precision:NUMBER inside:BOOLEAN -> GEOSHAPE", help)

#define FORMAT(id, title, type, importer, exporter)                                                \
    IMPORTER(id##_mixed, #id, false, importer, type,                                               \
             "The cells that touch " title " or lie inside it, down to a LONG resolution or a "    \
             "DOUBLE fraction of its size.")                                                       \
    IMPORTER(id##_uniform, #id, true, importer ".UNIFORM", type,                                   \
             "As " importer ", with all the cells of one size.")                                   \
    FAMILY_MEMBER(export_shape, #id, exporter, "shape:GEOSHAPE each_cell:BOOLEAN? -> " type,       \
                  "The outline of a shape, or each of its cells, as " title ".")                   \
    FAMILY_MEMBER(convert_geometry, #id, exporter, "geometry:STRING|BYTES -> " type,               \
                  "Converts WKT, WKB, GeoJSON, GML or KML to " title ".")

FORMAT(wkt, "WKT", "STRING", "GEO.WKT", "->WKT")
FORMAT(wkb, "WKB", "BYTES", "GEO.WKB", "->WKB")
FORMAT(geojson, "GeoJSON", "STRING", "GEO.JSON", "->GEOJSON")
FORMAT(gml, "GML", "STRING", "GEO.GML", "->GML")
FORMAT(kml, "KML", "STRING", "GEO.KML", "->KML")

STATEFUL_FUNCTION(widen, "GEO.BUFFER", "parameters:MAP -> ...",
                  "Widens the geometry in a map, or else the next one that is made a shape.") {
    OWNED Value widened = vm_call_host(vm, "buffer_geometry", args, 1);
    if (!is_map(widened)) {
        return push(vm, take(&widened));
    }
    Value *pending = vm_state(vm, PENDING_BUFFER);
    if (pending) {
        assign(pending, take(&widened));
    }
    return pending != NULL;
}
