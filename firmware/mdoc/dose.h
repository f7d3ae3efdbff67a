// How long the LED has been on, at a stretch and in the last minute.
#pragma once
#include <stdint.h>

const int16_t MAX_STRETCH_MS = 5000;
const int16_t MAX_MINUTE_MS = 15000;
// Time limits act this much early: one pass of the main loop can take 8 ms, when a reply waits for the line.
const uint8_t SLACK_MS = 10;

void doseBegin();
void doseCount(uint16_t elapsedMs, bool lit);
int16_t doseBudgetMs();  // how long it may stay on from now
bool doseResting();      // from when the budget runs out until a full stretch is allowed again
