#include <string.h>

#include "cli/cli.h"

enum {
    NAME_COLUMN = 26
};

static void write_entry(const char *name, const char *value, const char *help)
{
    int padding = NAME_COLUMN - (int)strlen(name) - 1;
    value = value ? value : "";
    if ((int)strlen(value) >= padding)
        cli_print("  %s %s\n  %*s%s\n", name, value, NAME_COLUMN, "", help);
    else
        cli_print("  %s %-*s%s\n", name, padding, value, help);
}

static void write_options(const char *heading, const struct cli_option *options)
{
    if (options && options->name)
        cli_print("\n%s:\n", heading);
    for (; options && options->name; options++)
        write_entry(options->name, options->value, options->help);
}

void cli_write_help(const struct cli_command *command)
{
    if (command) {
        cli_print("Usage: gputopo %s [OPTION...]%s%s\n\n  %s\n", command->name,
                  *command->operands ? " " : "", command->operands, command->summary);
        write_options("Options", command->options);
        write_options("Common options", cli_common_options);
        cli_print("\nExamples:\n%s", command->examples);
        return;
    }
    cli_print("Usage: gputopo [COMMAND] [OPTION...]\n\n"
              "  how a machine's accelerators are connected, and how fast data moves between "
              "them\n\nCommands:\n");
    for (size_t i = 0; cli_commands[i]; i++)
        write_entry(cli_commands[i]->name, NULL, cli_commands[i]->summary);
    write_options("Common options", cli_common_options);
    cli_print("\nExamples:\n"
              "  gputopo                                  this machine's matrix\n"
              "  gputopo path GPU0 GPU5 -i dgx-1          one route and its rate\n"
              "  nvidia-smi topo -m | gputopo draw -i -   the machine behind a matrix\n"
              "  gputopo catalog                          the known GPUs, links and systems\n"
              "\nExit status: 0 done; 1 `check` found a fault; 2 could not be done.\n");
}
