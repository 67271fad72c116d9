// A trained network on bare metal. Its weights are packed by the compiler and live in flash, so
// start-up does nothing.
#include "../shapes/classify.h"
#include "board.hpp"

int firmware_main() { return classify_shapes(board::print); }
