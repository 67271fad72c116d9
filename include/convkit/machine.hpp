// The machines, for deriving your own before <convkit/convkit.hpp> reads CONVKIT_MACHINE.
#pragma once

#include "machine/machines.hpp"
