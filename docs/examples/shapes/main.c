/* The shapes example on a computer. firmware/ has it on bare metal. */
#include <stdio.h>

#include "classify.h"

static void print(const char* text) { fputs(text, stdout); }

int main(void) { return classify_shapes(print); }
