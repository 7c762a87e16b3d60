// Instructions that compilers seldom choose, or that AMD's pseudocode does not describe.
// GFX is the target's number, in hexadecimal.
#include "mirror.h"

#define IS_GFX9 (GFX < 0x1000)
#define IS_GFX94 (GFX == 0x942 || GFX == 0x950)

#include "floats.h"
#include "lanes.h"
#include "matrices.h"
#include "memory.h"
