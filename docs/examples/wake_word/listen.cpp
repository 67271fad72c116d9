// Listens for a wake word on bare metal, a frame at a time. The word is a whistle that rises and
// then falls, and the microphone is a list of whistles.
#include "../firmware/board.hpp"
#include "wake_word.h"

namespace {

constexpr int bands = 16, half_whistle = 8, whistle_frames = 48;

struct whistle {
  const char* name;
  int first_slope, second_slope;
};
constexpr whistle whistles[] = {{"rising", 1, 1},
                                {"falling, then rising", -1, 1},
                                {"rising, then falling", 1, -1},
                                {"falling", -1, -1}};

unsigned char arena[WAKE_WORD_ARENA_BYTES];
unsigned char state[WAKE_WORD_STATE_BYTES];

// Each band's loudness, from 0 to 1. Silence follows each whistle.
void hear(const whistle& sound, int frame, WAKE_WORD_INPUT0_TYPE* loudness) {
  const int time = frame - half_whistle;
  const int pitch = bands / 2 + (time < 0 ? sound.first_slope : sound.second_slope) * time / 2;
  for (int band = 0; band < bands; ++band) {
    const int distance = time < half_whistle ? (band - pitch) * (band - pitch) : bands;
    const float real = distance == 0 ? 0.95F : distance == 1 ? 0.4F : 0.05F;
    loudness[band] = static_cast<WAKE_WORD_INPUT0_TYPE>(real / WAKE_WORD_INPUT0_SCALE +
                                                        WAKE_WORD_INPUT0_ZERO_POINT);
  }
}

}  // namespace

int firmware_main() {
  auto* const loudness = static_cast<int8_t*>(wake_word_input(arena, WAKE_WORD_INPUT_FRAMES));
  const auto* const score = static_cast<const int8_t*>(wake_word_output(arena, 0));
  if (wake_word_reset(state) != 0) return 1;

  int wrong = 0;
  for (const whistle& sound : whistles) {
    bool has_woken = false;
    for (int frame = 0; frame < whistle_frames; ++frame) {
      hear(sound, frame, loudness);
      if (wake_word_step(arena, state) != 0) return 1;
      const float chance =
          static_cast<float>(*score - WAKE_WORD_OUTPUT0_ZERO_POINT) * WAKE_WORD_OUTPUT0_SCALE;
      has_woken = has_woken || chance > 0.8F;
    }
    board::print(sound.name, has_woken ? ": awake\n" : ": asleep\n");
    wrong += has_woken != (sound.first_slope > sound.second_slope) ? 1 : 0;
  }
  return wrong;
}
