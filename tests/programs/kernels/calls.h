// Divergent control flow, and calls of every kind.
#pragma once
#include "memory.h"

BOTH inline u32 choose(u32 selector, u32 value) {
    switch (selector % 12) {
    case 0: return value + 1;
    case 1: value *= 3; [[fallthrough]];
    case 2: return value ^ 0x55;
    case 4: return value / (selector | 1);
    case 7:
    case 8: return __builtin_popcount(value);
    case 11: return value >> 3;
    default: return selector;
    }
}

BOTH inline u32 tangled_loops(u32 a, u32 b) {
    u32 sum = 0;
    for (u32 i = 0; i < a % 9; i++) {
        if (b >> i & 1) continue;
        for (u32 j = i; j < b % 13; j++) {
            sum = choose(sum + j, a);
            if (sum % 7 == 0) break;
            if (sum % 31 == 0) return sum + i;
        }
    }
    // A loop with two ways in.
    if (a & 16) goto middle;
    do {
        sum += b;
    middle:
        sum = sum * 5 + 1;
    } while (sum % 4 != 1 && ++a % 8 != 0);
    return sum;
}

BOTH inline void divergence(Thread &thread) {
    const Input &in = thread.input();
    SAME(choose(in.a, in.b)), SAME(tangled_loops(in.a, in.b)), SAME(tangled_loops(thread.wave_size + 7, in.c));
}

CASE(control_flow, divergence)

struct Record {
    u8 tag;
    i16 small[3];
    u32 low : 5, middle : 14;
    i32 high : 13;
    double real;
    u64 many[12];
};

BOTH NOT_INLINED inline Record changed(Record record, int which, bool flag, i8 narrow, float real) {
    record.many[which] += flag ? record.high : record.middle;
    record.small[which % 3] = narrow;
    record.real += real;
    record.middle++;
    return record;
}

// More arguments than there are registers for them.
template <class... Values>
BOTH NOT_INLINED u64 hash_all(Values... values) {
    u64 hash = 0;
    ((hash = hash * 31 + values), ...);
    return hash;
}

BOTH inline void aggregates(Thread &thread) {
    const Input &in = thread.input();
    Record record = {u8(in.a), {1, 2, 3}, u32(in.a), u32(in.b), i32(in.c), in.doubles[0], {in.a, in.b}};
    Record result = changed(record, in.c % 12, in.b & 1, in.a, in.floats[0]);
    const u64 *many = result.many;
    SAME(result.tag), SAME(result.small[1]), SAME(u32(result.middle)), SAME(i32(result.high)), SAME(result.real);
    SAME(hash_all(many[0], many[1], many[2], many[3], many[4], many[5], many[6], many[7], many[8], many[9], many[10], many[11],
                  record.many[0], record.many[1], in.a, in.b, in.c, i8(in.b), u16(in.c), record.real > 0));
    u8 bytes[48];
    __builtin_memset(bytes, in.b, sizeof bytes);
    __builtin_memcpy(bytes + in.a % 8, &in, 24);
    SAME(bytes[in.c % 48]);
}

CASE(structs, aggregates)

BOTH NOT_INLINED inline u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Each level reads its caller's frame. Clang 15 lets a realigned frame overlap its saved registers.
BOTH NOT_INLINED inline u32 descend(u32 depth, const u32 *above) {
    alignas(IS_ROCM_5_2 ? 4 : 32) u32 own[4] = {above[depth % 4] + depth, above[1] * 3, above[2] ^ depth, above[0]};
    return depth == 0 ? own[above[3] % 4] : descend(depth - 1, own) + own[1];
}

BOTH inline void recursive_calls(Thread &thread) {
    const Input &in = thread.input();
    const u32 top[4] = {u32(in.a), u32(in.b), u32(in.c), 4};
    SAME(fibonacci(in.a % 9)), SAME(descend(in.b % 7, top));
}

CASE(recursion, recursive_calls)

struct Shape {
    u32 size;
    BOTH Shape(u32 size) : size(size) {}
    BOTH virtual u32 area(u32 scale) const { return size * scale; }
};
struct Square : Shape {
    BOTH Square(u32 size) : Shape(size) {}
    BOTH u32 area(u32 scale) const override { return size * size * scale; }
};
struct Triangle : Shape {
    BOTH Triangle(u32 size) : Shape(size) {}
    BOTH u32 area(u32 scale) const override { return Shape::area(scale) / 2; }
};

BOTH inline void calls_by_pointer(Thread &thread) {
    const Input &in = thread.input();
    u32 (*const functions[])(u32, u32) = {choose, tangled_loops};
    SAME(opaque(functions)[in.a % 2](in.b, in.c));
    Shape line(in.a);
    Square square(in.a);
    Triangle triangle(in.a);
    const Shape *shapes[] = {&line, &square, &triangle};
    SAME(opaque(shapes[in.b % 3])->area(in.c)), SAME(in.c & 1 ? opaque(shapes[1])->area(2) : 0);
}

CASE(indirect_calls, calls_by_pointer)
