// convkit: neural-network convolution, header-only and without allocation.
#pragma once

// Otherwise GCC reports a template's parameters as shadowing the caller's later globals.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wshadow"
#endif
#include "convolution.hpp"
#include "fixed_convolution.hpp"
#include "policy/compact.hpp"
#include "policy/one_of.hpp"
#include "streaming_convolution.hpp"
#include "winograd_stages.hpp"
#pragma GCC diagnostic pop
