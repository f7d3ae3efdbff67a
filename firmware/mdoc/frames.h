// "$TT text*CCCC\n" in and out. See docs/reference/protocol.md.
#pragma once

const char *receiveRequest();  // the text of the next undamaged frame, or null; never waits
void reply(const char *format, ...) __attribute__((format(printf, 1, 2)));  // under that request's tag
