// A C++ user of the installed library.
#include <gputopo/gputopo.h>

#include <iostream>
#include <memory>

int main()
{
    gputopo_topology *opened;
    if (gputopo_open_system("dgx-a100", nullptr, &opened) != GPUTOPO_OK)
        return 1;
    std::unique_ptr<gputopo_topology, decltype(&gputopo_close)> topology(opened, gputopo_close);
    const char *label;
    if (gputopo_path_label(topology.get(), 0, 1, &label) != GPUTOPO_OK)
        return 1;
    std::cout << label << '\n';
}
