/* What the parts of the reader of NCCL's and RCCL's topology XML share. */
#ifndef GT_NCCL_READER_H
#define GT_NCCL_READER_H

#include "source/nccl/element.h"
#include "topology/machine.h"

struct gt_nccl_gpu {
    struct gt_vertex *vertex;
    const struct gt_element *element; /* its <gpu>; NULL in a skeleton */
};

struct gt_nccl_reader {
    struct gt_machine *machine;
    struct gt_arena arena;
    GT_LIST(struct gt_nccl_gpu) gpus;
    uint32_t untyped_count; /* of <pci> elements that do not say what they are */
};

/* Adds the devices and switches inside a <cpu> or <pci>. */
gputopo_status gt_nccl_read_tree(struct gt_nccl_reader *reader, const struct gt_element *element,
                                 struct gt_vertex *parent);

/* Adds the links of every accelerator, once all are known. */
gputopo_status gt_nccl_read_links(struct gt_nccl_reader *reader);

#endif
