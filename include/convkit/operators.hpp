// What compiled models need beside convolution. Only generated code calls it, so it is no part of
// the API. Like `run`, each call checks its buffers before it writes.
//
// A tensor is dense or a view (operator/view.hpp), and a call is whole or a part
// (operator/part.hpp).
#pragma once

#include "convkit.hpp"
#include "operator/arena.hpp"
#include "operator/band_calls.hpp"
#include "operator/band_convolution.hpp"
#include "operator/binary.hpp"
#include "operator/chain.hpp"
#include "operator/crew.hpp"
#include "operator/detect.hpp"
#include "operator/functions.hpp"
#include "operator/gather.hpp"
#include "operator/loop.hpp"
#include "operator/mean.hpp"
#include "operator/move.hpp"
#include "operator/normalize.hpp"
#include "operator/plain.hpp"
#include "operator/pool.hpp"
#include "operator/products.hpp"
#include "operator/profile.hpp"
#include "operator/reduce.hpp"
#include "operator/resize.hpp"
#include "operator/self_test.hpp"
#include "operator/softmax.hpp"
#include "operator/state.hpp"
#include "operator/unary.hpp"
