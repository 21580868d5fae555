// Unit quaternions. Each is packed in a LONG, with 16 bits for each of w, x, y and z.
#include "library/library.h"
#include "series/quaternion.h"

enum { PART_BITS = 16, PART_MAX = 0xffff };

typedef union Quaternion {
    struct {
        double w, x, y, z;
    };
    double parts[4];
} Quaternion;

static double squared_norm(Quaternion q) { return q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z; }

static Quaternion divided(Quaternion q, double by) {
    return by == 0 ? q : (Quaternion){{q.w / by, q.x / by, q.y / by, q.z / by}};
}

static Quaternion normalised(Quaternion q) { return divided(q, sqrt(squared_norm(q))); }
static Quaternion conjugate(Quaternion q) { return (Quaternion){{q.w, -q.x, -q.y, -q.z}}; }

// Hamilton's product. The terms go by the parts of `b`, as packing shows any change of rounding.
static Quaternion product(Quaternion a, Quaternion b) {
    return (Quaternion){{
        a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
        a.x * b.w + a.w * b.x - a.z * b.y + a.y * b.z,
        a.y * b.w + a.z * b.x + a.w * b.y - a.x * b.z,
        a.z * b.w - a.y * b.x + a.x * b.y + a.w * b.z,
    }};
}

static bool push_packed(Vm *vm, Quaternion q) {
    if (!isfinite(q.w) || !isfinite(q.x) || !isfinite(q.y) || !isfinite(q.z)) {
        return fail(vm, "needs finite numbers");
    }
    return push_long(vm, quaternion_pack(q.parts));
}

static bool unpack(Vm *vm, Value packed, Quaternion *q) {
    for (size_t i = 0; i < COUNT_OF(q->parts); i++) {
        uint16_t part = (uint16_t)(packed.integer >> PART_BITS * (3 - i));
        q->parts[i] = 2 * (part / (double)PART_MAX) - 1;
    }
    return fabs(1 - squared_norm(*q)) <= 4.0 / PART_MAX ||
           fail(vm, "needs a unit quaternion, as ->Q makes");
}

static bool push_vector(Vm *vm, Quaternion q) {
    return push_double(vm, q.x) && push_double(vm, q.y) && push_double(vm, q.z);
}

static Quaternion vector_in(const Value *args) {
    return (Quaternion){{0, args[0].real, args[1].real, args[2].real}};
}

FUNCTION(to_quaternion, "->Q", "w:DOUBLE x:DOUBLE y:DOUBLE z:DOUBLE -> LONG",
         "Scales a quaternion to a norm of 1 and packs it.") {
    Quaternion q = vector_in(args + 1);
    q.w = args[0].real;
    return push_packed(vm, q);
}

FUNCTION(from_quaternion, "Q->", "quaternion:LONG -> w:DOUBLE x:DOUBLE y:DOUBLE z:DOUBLE",
         "The four parts of a packed quaternion.") {
    Quaternion q;
    return unpack(vm, args[0], &q) && push_double(vm, q.w) && push_vector(vm, q);
}

FUNCTION(quaternion_conjugate, "QCONJUGATE", "quaternion:LONG -> LONG",
         "The conjugate of a quaternion, which is the opposite rotation.") {
    Quaternion q;
    return unpack(vm, args[0], &q) && push_packed(vm, conjugate(q));
}

FUNCTION(quaternion_multiply, "QMULTIPLY", "q:LONG r:LONG -> LONG",
         "The product of two quaternions.") {
    Quaternion q, r;
    return unpack(vm, args[0], &q) && unpack(vm, args[1], &r) && push_packed(vm, product(q, r));
}

FUNCTION(quaternion_divide, "QDIVIDE", "q:LONG r:LONG -> LONG",
         "The inverse of the quaternion r, times q.") {
    Quaternion q, r;
    return unpack(vm, args[0], &q) && unpack(vm, args[1], &r) &&
           push_packed(vm, divided(product(conjugate(r), q), squared_norm(r)));
}

FUNCTION(quaternion_rotate, "QROTATE",
         "x:DOUBLE y:DOUBLE z:DOUBLE quaternion:LONG -> x:DOUBLE y:DOUBLE z:DOUBLE",
         "The coordinates of a vector in axes that a quaternion has rotated.") {
    Quaternion q, v = vector_in(args);
    if (!unpack(vm, args[3], &q)) {
        return false;
    }
    // Packing leaves the norm a little off 1, which Warp 10's rotation matrix takes no notice of.
    Quaternion turned = product(product(conjugate(q), v), q);
    for (size_t i = 1; i < COUNT_OF(q.parts); i++) {
        turned.parts[i] += (1 - squared_norm(q)) * v.parts[i];
    }
    return push_vector(vm, turned);
}

FUNCTION(quaternion_rotation, "QROTATION",
         "quaternion:LONG -> x:DOUBLE y:DOUBLE z:DOUBLE degrees:DOUBLE",
         "The axis and the angle of a quaternion's rotation.") {
    Quaternion q;
    if (!unpack(vm, args[0], &q)) {
        return false;
    }
    double half_angle = acos(q.w);
    return push_vector(vm, divided(q, sin(half_angle))) &&
           push_double(vm, 2 * half_angle * (180 / M_PI));
}

FUNCTION(rotation_quaternion, "ROTATIONQ", "x:DOUBLE y:DOUBLE z:DOUBLE degrees:DOUBLE -> LONG",
         "The quaternion of a rotation about an axis.") {
    Quaternion axis = normalised(vector_in(args));
    double half_angle = args[3].real / 2 * (M_PI / 180), sine = sin(half_angle);
    return push_packed(
        vm, (Quaternion){{cos(half_angle), axis.x * sine, axis.y * sine, axis.z * sine}});
}
