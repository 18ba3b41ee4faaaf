"""The library from Python with no package: python3 bare_ctypes.py"""

from ctypes import CDLL, byref, c_char_p, c_double, c_void_p

lib = CDLL("libgputopo.so.1")
lib.gputopo_last_error.restype = c_char_p
topology, label, rate = c_void_p(), c_char_p(), c_double()
if lib.gputopo_open_system(b"dgx-a100", None, byref(topology)) != 0:
    raise SystemExit(lib.gputopo_last_error().decode())
lib.gputopo_path_label(topology, 0, 1, byref(label))
lib.gputopo_bandwidth(topology, 0, 1, 0, byref(rate))
print(f"{(label.value or b'').decode()}, {rate.value / 1e9:.0f} GB/s")
lib.gputopo_close(topology)
