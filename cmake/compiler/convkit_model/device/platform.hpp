// What runner.cpp needs of a computer or a board.
#pragma once

#include <cstddef>
#include <cstdint>

namespace platform {

// These use the files `script` and `records`, in the working folder. The first gives false at its
// end.
bool receive(void* first, std::size_t bytes);
void send(const void* first, std::size_t bytes);

// Nanoseconds, or the count of a board's timer.
std::uintptr_t ticks();

// For a cycle model, if one is watching.
void begin_region();
void end_region();

}  // namespace platform

// Follows the script. Returns 0, or the status of the model's call that failed.
int follow_script();
