// convkit: neural-network convolution, header-only and without allocation.
#pragma once

#include "convolution.hpp"
#include "fixed_convolution.hpp"
#include "policy/one_of.hpp"
#include "winograd_stages.hpp"
