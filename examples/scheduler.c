/* A scheduler's allocation loop on one machine. Each word after the machine is an event: a number
 * asks for that many accelerators, and -N ends job N. A job that does not fit waits for its turn.
 *
 *     cc scheduler.c $(pkg-config --cflags --libs gputopo) -o scheduler
 *     ./scheduler dgx-1 1 2 4 4 -2
 */
#include <gputopo/gputopo.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
    gputopo_topology *topology;
    uint32_t accelerator_count;
    long *owners;           /* per accelerator: a job number from 1, or 0 if it is free */
    uint32_t *free_devices; /* room for the request's list */
    uint32_t *wanted;       /* per job number: how many it still waits for */
    long job_count;
};

static gputopo_status start_job(struct node *node, long job)
{
    gputopo_select_request request = {
        .size = sizeof request,
        .free_devices = node->free_devices,
        .count = node->wanted[job],
        .flags = GPUTOPO_SELECT_COMPUTE_NICS,
    };
    for (uint32_t i = 0; i < node->accelerator_count; i++)
        if (!node->owners[i])
            node->free_devices[request.free_count++] = i;

    gputopo_selection *selection;
    gputopo_selection_info chosen = {.size = sizeof chosen};
    gputopo_status status = gputopo_select(node->topology, &request, &selection);
    if (status == GPUTOPO_OK)
        status = gputopo_selection_get(selection, &chosen);
    if (status == GPUTOPO_OK) {
        printf("job %ld starts on", job);
        for (uint32_t i = 0; i < chosen.count; i++) {
            gputopo_device_info nic = {.size = sizeof nic};
            node->owners[chosen.devices[i]] = job;
            printf(" %" PRIu32, chosen.devices[i]);
            if (chosen.nics[i] != GPUTOPO_NONE &&
                gputopo_device_get(node->topology, chosen.nics[i], &nic) == GPUTOPO_OK)
                printf(" (%s)", nic.name ? nic.name : nic.label);
        }
        if (chosen.ring_bandwidth > 0)
            printf(", ring at %.0f GB/s", chosen.ring_bandwidth / 1e9);
        printf("\n");
        node->wanted[job] = 0;
    }
    gputopo_selection_close(selection);
    return status;
}

static void end_job(struct node *node, long job)
{
    for (uint32_t i = 0; i < node->accelerator_count; i++)
        if (node->owners[i] == job)
            node->owners[i] = 0;
    node->wanted[job] = 0;
    printf("job %ld ends\n", job);
}

static int handle(struct node *node, const char *event)
{
    char *end;
    long number = strtol(event, &end, 10);
    if (*end || !number || number < -node->job_count || number > (long)node->accelerator_count) {
        fprintf(stderr, "\"%s\" is neither a count that fits this machine nor a job\n", event);
        return EXIT_FAILURE;
    }
    if (number < 0)
        end_job(node, -number);
    else
        node->wanted[++node->job_count] = (uint32_t)number;

    for (long job = 1; job <= node->job_count; job++) {
        gputopo_status status = node->wanted[job] ? start_job(node, job) : GPUTOPO_OK;
        if (status == GPUTOPO_IMPOSSIBLE) {
            printf("job %ld waits: %s\n", job, gputopo_last_error());
        } else if (status != GPUTOPO_OK) {
            fprintf(stderr, "%s\n", gputopo_last_error());
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: scheduler SYSTEM|FILE EVENT...\n");
        return EXIT_FAILURE;
    }
    /* Open once and keep the handle: choosing touches no file and no driver. */
    struct node node = {0};
    gputopo_status status = gputopo_open_system(argv[1], NULL, &node.topology);
    if (status == GPUTOPO_NOT_FOUND)
        status = gputopo_open_file(argv[1], NULL, &node.topology);
    if (status != GPUTOPO_OK) {
        fprintf(stderr, "%s\n", gputopo_last_error());
        return EXIT_FAILURE;
    }
    node.accelerator_count = gputopo_accelerator_count(node.topology);
    node.owners = calloc(node.accelerator_count + 1, sizeof *node.owners);
    node.free_devices = calloc(node.accelerator_count + 1, sizeof *node.free_devices);
    node.wanted = calloc((size_t)argc, sizeof *node.wanted);
    int result = node.owners && node.free_devices && node.wanted ? EXIT_SUCCESS : EXIT_FAILURE;
    for (int i = 2; i < argc && result == EXIT_SUCCESS; i++)
        result = handle(&node, argv[i]);
    free(node.owners);
    free(node.free_devices);
    free(node.wanted);
    gputopo_close(node.topology);
    return result;
}
