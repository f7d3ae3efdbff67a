#include "settings.h"

#include <avr/eeprom.h>
#include <stddef.h>

#include "checksum.h"
#include "led.h"

const uint8_t FORMAT = 1;

Settings loadSettings() {
  Settings settings;
  eeprom_read_block(&settings, 0, sizeof settings);
  const bool intact = settings.crc == checksum(&settings, offsetof(Settings, crc));
  return intact && settings.format == FORMAT && settings.brightness <= MAX_BRIGHTNESS ? settings : Settings{};
}

void saveSettings(Settings settings) {
  settings.format = FORMAT;
  settings.crc = checksum(&settings, offsetof(Settings, crc));
  eeprom_update_block(&settings, 0, sizeof settings);  // at most 75 ms, within the watchdog's time
}
