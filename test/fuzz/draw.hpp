// One draw of a subject, a layer, options and buffers, valid or not.
#pragma once

#include <string>

#include "../support/dice.hpp"

namespace test {

// Empty if the draw was refused with nothing written, or matched the oracle.
std::string fault_of_draw(dice& d);

}  // namespace test
