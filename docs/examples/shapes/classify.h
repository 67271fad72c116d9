/* Draws four shapes, and has the compiled model name each. */
#ifndef CLASSIFY_H
#define CLASSIFY_H

#ifdef __cplusplus
extern "C" {
#endif

/* Returns how many it got wrong. */
int classify_shapes(void (*print)(const char*));

#ifdef __cplusplus
}
#endif

#endif
