<system version="1">
<cpu numaid="0" affinity="00000001,0000000f" vendor="GenuineIntel" familyid="6" modelid="143">
<pci busid="ffff:ff:01.0" class="0x060400"><pci busid="0000:11:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16"><gpu dev="0" sm="80"><nvlink target="0000:c0:00.0" count="6" tclass="0x068000"/></gpu></pci>
<pci busid="0000:12:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16"><gpu dev="0" sm="80"><nvlink target="0000:c0:00.0" count="6" tclass="0x068000"/></gpu></pci>
<pci busid="0000:13:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"><nic>
  <net name="mlx5_0" speed="200000" port="1" gdr="1"/><net name="mlx5_1" speed="100000" port="2"/>
</nic></pci></pci></cpu>
<cpu numaid="1" affinity="f0">
<pci busid="0000:81:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16"><gpu dev="0" sm="80"><nvlink target="0000:c0:00.0" count="6" tclass="0x068000"/></gpu></pci>
</cpu>
</system>
