#include "dose.h"

#include <Arduino.h>

const uint8_t SECONDS = 61;  // the one in progress and the 60 before it
const uint32_t MAGIC = 0x6D444F43;

// Opening the port resets a Nano. This is kept through a reset, so that reconnecting buys no more light.
static struct {
  uint32_t magic;
  int16_t stretchMs;  // rises while lit, and falls as fast while dark
  int16_t minuteMs;   // the sum of litMs
  int16_t litMs[SECONDS];
  uint16_t intoSecondMs;
  uint8_t second;
  bool resting;
} dose __attribute__((section(".noinit")));

static bool doseIsIntact() {
  int32_t sumMs = 0;
  for (int16_t ms : dose.litMs) sumMs += ms;
  return dose.magic == MAGIC && dose.second < SECONDS && dose.stretchMs >= 0 && sumMs == dose.minuteMs;
}

void doseBegin() {
  if (!doseIsIntact()) memset(&dose, 0, sizeof dose);  // after power-up, memory holds anything
  dose.magic = MAGIC;
}

void doseCount(uint16_t elapsedMs, bool lit) {
  while (elapsedMs--) {
    if (lit) {
      dose.stretchMs++;
      dose.minuteMs++;
      dose.litMs[dose.second]++;
    } else if (dose.stretchMs > 0) {
      dose.stretchMs--;
    }
    if (++dose.intoSecondMs >= 1000) {
      dose.intoSecondMs = 0;
      dose.second = (dose.second + 1) % SECONDS;
      dose.minuteMs -= dose.litMs[dose.second];
      dose.litMs[dose.second] = 0;
    }
  }
  dose.resting = doseBudgetMs() < (dose.resting ? MAX_STRETCH_MS : SLACK_MS);
}

int16_t doseBudgetMs() {
  const int16_t budgetMs = min(MAX_STRETCH_MS - dose.stretchMs, MAX_MINUTE_MS - dose.minuteMs);
  return max(budgetMs, 0);
}

bool doseResting() { return dose.resting; }
