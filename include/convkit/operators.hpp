// What compiled models need beside convolution. Only generated code calls it, so it is no part of
// the API. Tensors are dense. Like `run`, each call checks its buffers before it writes.
#pragma once

#include "convkit.hpp"
#include "operator/arena.hpp"
#include "operator/binary.hpp"
#include "operator/move.hpp"
#include "operator/reduce.hpp"
#include "operator/resize.hpp"
#include "operator/rows.hpp"
#include "operator/softmax.hpp"
#include "operator/unary.hpp"
