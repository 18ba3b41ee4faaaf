<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology>
<object type="Machine" gp_index="14" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000003" complete_nodeset="0x00000003">
<object type="NUMANode" gp_index="8" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="Package" gp_index="7" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="Core" gp_index="6" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="PU" gp_index="4" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001">
</object>
<object type="PU" gp_index="5" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001">
</object>
</object>
</object>
<object type="Bridge" gp_index="3" bridge_type="0-1" depth="0" bridge_pci="0000:[00-ff]">
<object type="PCIDev" gp_index="2" pci_busid="0000:00:05.0" pci_type="0302 [10de:1db1] [0000:0000] 00" pci_link_speed="15.753846">
<object type="OSDev" gp_index="1" name="cuda0" osdev_type="1">
</object>
</object>
</object>
</object>
<object type="NUMANode" gp_index="13" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="Package" gp_index="12" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="Core" gp_index="11" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="PU" gp_index="9" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002">
</object>
<object type="PU" gp_index="10" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002">
</object>
</object>
</object>
</object>
</object>
</topology>
