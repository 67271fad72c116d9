// The door to the kernels' arithmetic: the portable forms, with the target's specialisations.
// A target's files are empty on other targets.
#pragma once

#include "bytes.hpp"
#include "depthwise/lanewise.hpp"
#include "dsp/bytes.hpp"
#include "dsp/inner_loop.hpp"
#include "dsp/rescale.hpp"
#include "epilogue/rescale.hpp"
#include "gemm/inner_loop.hpp"
#include "helium/bytes.hpp"
#include "helium/inner_loop.hpp"
#include "helium/rescale.hpp"
#include "neon/bytes.hpp"
#include "neon/inner_loop.hpp"
#include "neon/lanewise.hpp"
#include "neon/rescale.hpp"
#include "x86/bytes.hpp"
#include "x86/inner_loop.hpp"
#include "x86/lanewise.hpp"
#include "x86/rescale.hpp"
