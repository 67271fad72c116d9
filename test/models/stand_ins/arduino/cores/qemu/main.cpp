#include "Arduino.h"

int firmware_main() {
  setup();
  loop();
  return 0;
}
