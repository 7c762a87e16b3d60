// The CPU's side of a matrix product: small whole numbers, put where AMD's Matrix Instruction
// Calculator has them. It does not know gfx950, whose places are from the manual.

// An integer has no bias.
typedef struct {
    int bits, fraction, bias;
} Format;

typedef struct {
    int size, depth, blocks;
    Format a, b, d;
    int is_sparse, is_scaled, negates_a, cbsz, abid, blgp, set, is_high;
} Product;

typedef struct {
    int lane, item;
} Place;

static void put(Row *rows, int first_word, Place place, int bits, ulong value) {
    for (int bit = 0; bit < bits; bit++) {
        uint at = place.item * bits + bit, *word = &rows[place.lane][first_word + at / 32];
        *word = (*word & ~(1u << at % 32)) | (value >> bit & 1) << at % 32;
    }
}

static ulong encode(Format format, long value) {
    if (!format.bias || !value) return value;
    int power = 63 - __builtin_clzl(labs(value));
    ulong fraction = ldexp(labs(value) - (1l << power), format.fraction - power);
    return (ulong)(value < 0) << (format.bits - 1) | (ulong)(power + format.bias) << format.fraction | fraction;
}

// Element k of row i of A, or of column i of B. A sparse A has two items for each four values of k.
static Place factor_place(Product p, int is_a, int block, int i, int k) {
    int bits = (is_a ? p.a : p.b).bits, shrink = is_a && p.is_sparse, run;
    if (IS_GFX9) {
        int groups = 64 / (p.size * p.blocks);
        k >>= shrink, run = (p.depth >> shrink) / groups;
        if (bits >= 8 && run * bits > 128) run /= 2;
        return (Place){(k / run % groups * p.blocks + block) * p.size + i, k / (run * groups) * run + k % run};
    }
    if (GFX < 0x1200) return (Place){i, k};
    Place place;
    if (bits == 16) {
        run = 4 << p.is_sparse;
        place = LANES == 32 ? (Place){16 * (k / run % 2), k / (2 * run) * run + k % run} : (Place){16 * (k / run), k % run};
    } else if (LANES == 32 || (p.depth >> shrink) * bits == 64) {
        run = p.depth / 2;
        place = (Place){16 * (k / run), k % run};
    } else {
        run = p.depth / 4;
        place = (Place){32 * (k / run % 2) + 16 * (k / run / 2), k % run};
    }
    return (Place){place.lane + i, place.item >> shrink};
}

static Place result_place(Product p, int block, int i, int j) {
    if (GFX >= 0x1200) return LANES == 32 ? (Place){16 * (i / 8) + j, i % 8} : (Place){32 * (i / 4 % 2) + 16 * (i / 8) + j, i % 4};
    if (!IS_GFX9) return (Place){(16 * i + j) % LANES, i / (LANES / 16) * 32 / p.d.bits + p.is_high};
    int height = p.d.bits == 64 ? 1 : 4, stacked = 64 / p.size, area = p.size * p.size, beside = (64 * height + area - 1) / area;
    int item = block * (area / 64) + i / (height * stacked) * height + i % height;
    return (Place){(block % beside + i / height % stacked * beside) * p.size + j, item};
}

static int lane_of_b(int blgp, int lane) {
    int lanes[] = {lane, lane % 32, lane % 32 + 32, (lane + 16) % 64, lane % 16, lane % 16 + 16, lane % 16 + 32, lane % 16 + 48};
    return lanes[blgp];
}

static void prepare(Product p, Row *out, Row *in) {
    static int a[LANES][64], b[LANES][64], choices[LANES][64], scales[2][LANES];
    for (int lane = 0; lane < LANES; lane++) {
        int is_copy = !IS_GFX9 && GFX < 0x1200 && lane >= 16;
        for (int item = 0; item < 64; item++) {
            a[lane][item] = is_copy ? a[lane % 16][item] : lrand48() % 7 - 3;
            b[lane][item] = is_copy ? b[lane % 16][item] : lrand48() % 7 - 3;
            choices[lane][item] = item % 2 ? 3 - lrand48() % (3 - choices[lane][item - 1]) : lrand48() % 3;
            if ((item + 1) * p.a.bits <= 256) put(in, A_WORD, (Place){lane, item}, p.a.bits, encode(p.a, a[lane][item]));
            if ((item + 1) * p.b.bits <= 256) put(in, B_WORD, (Place){lane, item}, p.b.bits, encode(p.b, b[lane][item]));
            if (p.set + item < 16) put(in, EXTRA_WORD, (Place){lane, p.set + item}, 2, choices[lane][item]);
        }
        for (int side = 0; side < 2; side++) {
            scales[side][lane] = p.is_scaled ? lrand48() % 3 : 0;
            if (p.is_scaled) in[lane][EXTRA_WORD + side] = (127 + scales[side][lane]) << 8 * side;
        }
    }
    for (int index = 0; index < p.blocks * p.size * p.size; index++) {
        int block = index / p.size / p.size, i = index / p.size % p.size, j = index % p.size;
        Place place = result_place(p, block, i, j);
        long sum = lrand48() % 19 - 9;
        put(in, C_WORD, place, p.d.bits, encode(p.d, sum));
        if (GFX >> 8 == 0x11) out[place.lane][place.item * p.d.bits / 32] = in[place.lane][C_WORD + place.item * p.d.bits / 32];
        for (int k = 0; k < p.depth; k += 1 + p.is_sparse) {
            Place from_a = factor_place(p, 1, (block >> p.cbsz << p.cbsz) + p.abid, i, k);
            Place from_b = factor_place(p, 0, block, j, p.is_sparse ? k / 4 * 4 + choices[from_a.lane][from_a.item] : k);
            int scale = p.is_scaled ? scales[0][i + k / 32 * p.size] + scales[1][j + k / 32 * p.size] : 0;
            sum += (p.negates_a ? -1 : 1) * a[from_a.lane][from_a.item] * b[lane_of_b(p.blgp, from_b.lane)][from_b.item] * (1 << scale);
        }
        put(out, 0, place, p.d.bits, encode(p.d, sum));
    }
}
