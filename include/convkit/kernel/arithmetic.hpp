// The door to the kernels' arithmetic: the portable forms, with the target's specialisations.
// A target's files are empty on other targets.
#pragma once

#include "dot.hpp"
#include "dsp/dot.hpp"
#include "dsp/rescale.hpp"
#include "helium/dot.hpp"
#include "helium/rescale.hpp"
#include "lanewise.hpp"
#include "neon/dot.hpp"
#include "neon/lanewise.hpp"
#include "neon/rescale.hpp"
#include "rescale.hpp"
#include "x86/dot.hpp"
#include "x86/rescale.hpp"
