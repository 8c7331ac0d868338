"""/sys as the amdgpu driver fills it."""

import struct

from support import GIB

# Byte offsets by version: hotspot, power, activity, energy, XGMI, ticks, and the table's size.
TABLES = {
    4: (4, 10, 12, 24, 104, None, 288),
    5: (4, 10, 12, 88, 176, None, 360),
    6: (4, 10, 12, 16, 128, 32, 1664),
    7: (4, 10, 12, 24, 136, 40, 2208),
    8: (4, 10, 12, 24, 136, 40, 3872),
}


def metrics_table(version=7, busy=97, dram=61, xgmi_kb=0, ticks=(0,) * 6, links=(1,) * 7, partitions=()):
    """An MI300's `gpu_metrics`."""
    hotspot, power, activity, energy, xgmi, ticks_at, size = TABLES[version]
    table = bytearray(b"\xff" * size)
    struct.pack_into("<HBB", table, 0, size, 1, version)
    struct.pack_into("<HH", table, hotspot, 71, 58)
    struct.pack_into("<H", table, power, 640)
    struct.pack_into("<HH", table, activity, busy, dram)
    struct.pack_into("<Q", table, energy, 5000 << 16)
    struct.pack_into("<16Q", table, xgmi, *[xgmi_kb] * 16)
    if ticks_at:
        struct.pack_into("<6I", table, ticks_at, *ticks)
    if version == 7:
        struct.pack_into(f"<{len(links)}H", table, 264, *links)
        for number, own in enumerate(partitions):
            struct.pack_into("<I", table, 344 + 232 * number, own)
    return bytes(table)


def tagged_table(links=(0xFFFF, *[1] * 7), chiplets=(97,) * 8):
    """The same figures in version 1.9, where a tag with the id and the type comes before each field."""
    fields = [
        *(
            (0, "H", [71]),
            (1, "H", [58]),
            (2, "b", [-1, 3, 5]),
            (3, "H", [640]),
            (4, "H", [97]),
            (5, "H", [61]),
        ),
        *((7, "Q", [5000 << 16]), (31, "H", links), (33, "H", [2000, 2100]), (40, "I", chiplets)),
    ]
    body = b"".join(
        struct.pack(f"<Q{len(values)}{kind}", "BbHhIiQq".index(kind) << 20 | id_ << 10 | len(values), *values)
        for id_, kind, values in fields
    )
    return struct.pack("<HBBi", 8 + len(body), 1, 9, len(fields)) + body


class AmdTree:
    def __init__(self, folder):
        self.root = folder / "sys"
        self.options = ["--sysfs", self.root]

    def put(self, files, under=""):
        """A file changes in one step, as the kernel's do."""
        for name, content in files.items():
            path = self.root / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.root / "draft"
            draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
            draft.replace(path)

    def card(self, number=0, files=None, device="74A1"):
        own = {
            "uevent": f"DRIVER=amdgpu\nPCI_ID=1002:{device}\nPCI_SLOT_NAME=0000:{0x40 + number:02x}:00.0",
            "unique_id": f"{0xABC0 + number:016x}",
            "mem_info_vram_used": 100 * GIB,
            "mem_info_vram_total": 192 * GIB,
            "gpu_metrics": metrics_table(),
            "hwmon/hwmon3/power1_cap": 750_000_000,
            "ras/umc_err_count": "ue: 0\nce: 0",
            "ras/gfx_err_count": "ue: 0\nce: 0",
            "ras/gpu_vram_bad_pages": "",
        }
        self.put(own | (files or {}), f"class/drm/card{number}/device")

    def kfd_node(self, node, card=0, partition=0, processes=None):
        place = f"domain 0\nlocation_id {(0x40 + card) << 8 | partition}"
        files = {
            "gpu_id": 1000 + node,
            "properties": place,
            "mem_banks/0/properties": f"size_in_bytes {96 * GIB}",
        }
        self.put(files, f"class/kfd/kfd/topology/nodes/{node}")
        self.put(
            {f"{pid}/vram_{1000 + node}": used for pid, used in (processes or {}).items()},
            "class/kfd/kfd/proc",
        )
