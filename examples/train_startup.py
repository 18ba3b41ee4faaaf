"""The start of a training script, which binds its rank before it loads its framework.

torchrun --nproc-per-node 8 train_startup.py [SNAPSHOT]

With a snapshot of the node, no rank has to ask the driver.
"""

import os
import sys

import gputopo

with gputopo.open(sys.argv[1] if len(sys.argv) > 1 else None) as topo:
    rank = topo.bind_self()
    visible = topo.visible_devices()

print(f"rank {rank.index}: CPUs {sorted(os.sched_getaffinity(0))}, memory on node {rank.numa_node}")
for device in rank.devices:
    # This is the number for torch.cuda.set_device(), which need not be the device's index.
    print(f"rank {rank.index}: {device} is ordinal {visible.index(device)}")
