#include "classify.h"

#include "shapes.h"

enum { ring, square, cross, diamond, kinds };
enum { size = 32, radius = 8 };

static const char* const names[kinds] = {"ring\n", "square\n", "cross\n", "diamond\n"};
static unsigned char arena[SHAPES_ARENA_BYTES];

/* The coordinates are distances from the centre. */
static int is_lit(int kind, int x, int y) {
  const int larger = x > y ? x : y;
  switch (kind) {
    case ring:
      return x * x + y * y > (radius - 1) * (radius - 1) &&
             x * x + y * y < (radius + 1) * (radius + 1);
    case square: return larger == radius || larger == radius - 1;
    case cross: return x * y == 0 && larger <= radius;
    default: return x + y == radius || x + y == radius - 1;
  }
}

static int from_centre(int at) { return at < size / 2 ? size / 2 - at : at - size / 2; }

int classify_shapes(void (*print)(const char*)) {
  int wrong = 0;
  for (int kind = 0; kind < kinds; ++kind) {
    SHAPES_INPUT0_TYPE* const image = (SHAPES_INPUT0_TYPE*)shapes_input(arena, 0);
    for (int i = 0; i < size * size; ++i)
      image[i] = is_lit(kind, from_centre(i % size), from_centre(i / size))
                     ? INT8_MAX
                     : SHAPES_INPUT0_ZERO_POINT;
    if (shapes_run(arena) != 0) return kinds;

    const SHAPES_OUTPUT0_TYPE* const scores = (const SHAPES_OUTPUT0_TYPE*)shapes_output(arena, 0);
    int best = 0;
    for (int i = 1; i < kinds; ++i) best = scores[i] > scores[best] ? i : best;
    print(names[best]);
    wrong += best != kind;
  }
  return wrong;
}
