// One draw of a subject, a layer, options and buffers, valid or not.
#pragma once

#include <string>

#include "../support/dice.hpp"

namespace test {

// How many draws of each kind got as far as running.
struct tally {
  int distorted = 0, short_of_a_buffer = 0, compared = 0;
};

// Empty if the draw was refused with nothing written, or matched the oracle.
std::string fault_of_draw(dice& d, tally& ran);

}  // namespace test
