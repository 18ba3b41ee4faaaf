/* What drawing a machine and drawing a cluster share. */
#ifndef GT_CLI_DRAW_H
#define GT_CLI_DRAW_H

#include <gputopo/draw.h>

/* The format that --as names, else the one that the extension of -o implies, else the tree. */
gputopo_drawing cli_drawing_format(void);

/* Prints a drawing and releases it; with --fmt json it goes under "drawing". */
void cli_put_drawing(char *drawing);

#endif
