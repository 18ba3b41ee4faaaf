<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" gp_index="27" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000003" complete_nodeset="0x00000003">
<object type="Package" gp_index="21" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="NUMANode" gp_index="20" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
</object>
<object type="Core" gp_index="19" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="PU" gp_index="17" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001">
</object>
<object type="PU" gp_index="18" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001">
</object>
</object>
<object type="Bridge" gp_index="12" bridge_type="0-1" depth="0" bridge_pci="0000:[00-ff]">
<object type="Bridge" gp_index="11" bridge_type="1-1" depth="1" bridge_pci="0000:[01-01]" pci_busid="0000:00:01.0" pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="15.753846">
<object type="Bridge" gp_index="7" bridge_type="1-1" depth="1" bridge_pci="0000:[02-02]" pci_busid="0000:01:00.0" pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="15.753846">
<object type="Bridge" gp_index="3" bridge_type="1-1" depth="1" bridge_pci="0000:[03-03]" pci_busid="0000:02:08.0" pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="15.753846">
<object type="PCIDev" gp_index="2" pci_busid="0000:03:00.0" pci_type="0302 [10de:1db1] [0000:0000] 00" pci_link_speed="15.753846">
<object type="OSDev" gp_index="1" name="nvml0" osdev_type="1">
</object>
</object>
</object>
<object type="Bridge" gp_index="6" bridge_type="1-1" depth="1" bridge_pci="0000:[04-04]" pci_busid="0000:02:10.0" pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="15.753846">
<object type="PCIDev" gp_index="5" pci_busid="0000:04:00.0" pci_type="0302 [10de:1db1] [0000:0000] 00" pci_link_speed="15.753846">
<object type="OSDev" gp_index="4" name="nvml1" osdev_type="1">
</object>
</object>
</object>
</object>
</object>
<object type="Bridge" gp_index="10" bridge_type="1-1" depth="1" bridge_pci="0000:[05-05]" pci_busid="0000:00:02.0" pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="15.753846">
<object type="PCIDev" gp_index="9" pci_busid="0000:05:00.0" pci_type="0207 [15b3:1003] [0000:0000] 00" pci_link_speed="15.753846">
<object type="OSDev" gp_index="8" name="mlx4_0" osdev_type="3">
<info name="Port1State" value="4"/>
<info name="Port2State" value="1"/>
</object>
</object>
</object>
</object>
</object>
<object type="Package" gp_index="26" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="NUMANode" gp_index="25" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000002" complete_nodeset="0x00000002">
</object>
<object type="Core" gp_index="24" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="PU" gp_index="22" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002">
</object>
<object type="PU" gp_index="23" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002">
</object>
</object>
<object type="Bridge" gp_index="16" bridge_type="0-1" depth="0" bridge_pci="0000:[80-ff]">
<object type="Bridge" gp_index="15" bridge_type="1-1" depth="1" bridge_pci="0000:[81-81]" pci_busid="0000:80:01.0" pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="15.753846">
<object type="PCIDev" gp_index="14" pci_busid="0000:81:00.0" pci_type="0302 [10de:1db1] [0000:0000] 00" pci_link_speed="15.753846">
<object type="OSDev" gp_index="13" name="nvml2" osdev_type="1">
</object>
</object>
</object>
</object>
</object>
</object>
<distances2hetero nbobjs="2" kind="25" name="NVLinkBandwidth">
<indexes length="16">OSDev:1 OSDev:4 </indexes>
<u64values length="28">1000000 50000 50000 1000000 </u64values>
</distances2hetero>
</topology>
