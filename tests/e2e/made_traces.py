"""A simulated job, whose CPU queues work for one GPU, written out as each profiler would. Times are in µs."""

import json
import sqlite3
from contextlib import closing, contextmanager

H100 = {
    "id": 0,
    "name": "NVIDIA H100 80GB HBM3",
    "computeMajor": 9,
    "computeMinor": 0,
    "numSms": 132,
    "totalGlobalMem": 85_018_279_936,
}
GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_execute_kernel__5x_cublas"
FP32_GEMM = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x256x8_ffma_aligna4_execute_kernel__5x_cublas"
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::MulFunctor<float> >(int)"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
START = 1_000_000_000
LAUNCH = 5


def shapes(*dims, kind="c10::BFloat16"):
    return {"Input Dims": list(dims), "Input type": [kind] * len(dims)}


class Job:
    def __init__(self, rank=None, ranks=None):
        self.events, self.header = [], {"schemaVersion": 1, "deviceProperties": [H100]}
        self.now = self.gpu_free = START
        self.thread = 1
        self.correlation = self.steps = 0
        if rank is not None:
            self.header["distributedInfo"] = {"rank": rank, "world_size": ranks}

    def add(self, category, name, start, length, arguments):
        pid, tid = (0, 7) if category in ("kernel", "gpu_memcpy") else (1, self.thread)
        event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
        self.events.append(event | {"ts": start, "dur": length, "args": arguments})
        return self.events[-1]

    def cpu(self, length):
        self.now += length

    @contextmanager
    def inside(self, category, name, arguments=None):
        event = self.add(category, name, self.now, 0, arguments or {})
        yield
        event["dur"] = self.now - event["ts"]

    def frame(self, name, called_from=None):
        return self.inside("python_function", name, called_from and {"CallFrom": called_from})

    def label(self, name):
        return self.inside("user_annotation", name)

    def step(self):
        self.steps += 1
        return self.label(f"ProfilerStep#{self.steps}")

    def call(self, name, length=LAUNCH):
        self.correlation += 1
        self.add("cuda_runtime", name, self.now, length, {"correlation": self.correlation})
        self.cpu(length)

    def queue(self, category, name, length, **arguments):
        """Work of the last call."""
        start = max(self.now, self.gpu_free)
        self.gpu_free = start + length
        self.add(
            category,
            name,
            start,
            length,
            {"device": 0, "stream": 7, "correlation": self.correlation} | arguments,
        )

    def op(self, length, name="aten::mm", kernel=GEMM, inputs=None, blocks=1024):
        with self.inside("cpu_op", name, inputs):
            self.call("cudaLaunchKernel")
            self.queue("kernel", kernel, length, grid=[blocks, 1, 1])

    def copy(self, length, memory, size):
        with self.inside("cpu_op", "aten::copy_"):
            self.call("cudaMemcpyAsync")
            self.queue("gpu_memcpy", f"Memcpy HtoD ({memory} -> Device)", length, bytes=size)

    def item(self):
        with self.inside("cpu_op", "aten::item"), self.inside("cpu_op", "aten::_local_scalar_dense"):
            self.call("cudaStreamSynchronize", max(1, self.gpu_free - self.now))

    def load(self, length):
        with self.label(LOADER):
            self.cpu(length)

    def all_reduce(self, length, elements=1_000_000, ranks=4):
        sizes = {"In msg nelems": elements, "Out msg nelems": elements, "Group size": ranks}
        inputs = {"Collective name": "allreduce", "dtype": "BFloat16"} | sizes
        self.op(length, "record_param_comms", ALL_REDUCE, inputs, blocks=8)

    def repeat(self, body, count=6):
        for _ in range(count):
            with self.step():
                body(self)
        return self

    def step_time(self):
        return (max(self.now, self.gpu_free) - START) / self.steps

    def work(self):
        return [event for event in self.events if event["pid"] == 0]

    def text(self):
        """One event to a line."""
        events = ",\n".join(map(json.dumps, self.events))
        return json.dumps(self.header)[:-1] + f', "traceEvents": [\n{events}\n]}}'

    def nsys_database(self, path, secret="none"):
        names = {name: at for at, name in enumerate({event["name"]: 0 for event in self.events})}
        process = (1 << 48) | (77 << 24)
        tables = {
            "StringIds(id, value)": [(at, name) for name, at in names.items()],
            "TARGET_INFO_GPU(name, id, smCount)": [(H100["name"], 0, 132)],
            "TARGET_INFO_SYSTEM_ENV(name, value)": [("DeviceEnvironment", secret)],
            "META_DATA_CAPTURE(name, value)": [("PROCESS_0:ENVIRONMENT_VARIABLE", secret)],
        }
        kernels = "CUPTI_ACTIVITY_KIND_KERNEL(start, end, deviceId, correlationId, globalPid, demangledName)"
        calls = "CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId)"
        for event in self.events:
            time = (event["ts"] * 1000, (event["ts"] + event["dur"]) * 1000)
            link, name = event["args"].get("correlation"), event["name"]
            if event["cat"] == "kernel":
                tables.setdefault(kernels, []).append((*time, 0, link, process, names[name]))
            elif event["cat"] == "cuda_runtime":
                tables.setdefault(calls, []).append((*time, process + 1, link, names[name]))
            else:
                text = name + ", op_id = 9" * (event["cat"] == "cpu_op")
                tables.setdefault("NVTX_EVENTS(start, end, globalTid, text)", []).append(
                    (*time, process + 1, text)
                )
        with closing(sqlite3.connect(path)) as database, database:
            for table, rows in tables.items():
                database.execute(f"CREATE TABLE {table}")
                marks = ", ".join("?" * len(rows[0]))
                database.executemany(f"INSERT INTO {table.partition('(')[0]} VALUES ({marks})", rows)
        return path

    def nsys_csv(self):
        rows = (
            f'{one["ts"]},{one["dur"]},1024,1,1,{H100["name"]} (0),7,"{one["name"]}"\n' for one in self.work()
        )
        return (
            "Processing [a.sqlite]...\nStart (us),Duration (us),GrdX,GrdY,GrdZ,Device,Strm,Name\n"
            + "".join(rows)
        )

    def rocprof_csvs(self):
        files = {
            "7_kernel_trace.csv": "Agent_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n",
            "7_hip_api_trace.csv": "Thread_Id,Function,Correlation_Id,Start_Timestamp,End_Timestamp\n",
            "7_agent_info.csv": "Logical_Node_Id,Agent_Type,Product_Name\n0,CPU,EPYC\n2,GPU,MI300X\n",
        }
        for one in self.events:
            if link := one["args"].get("correlation"):
                name, owner = ("kernel", "Agent 2") if one["pid"] == 0 else ("hip_api", 1)
                times = f"{one['ts'] * 1000},{(one['ts'] + one['dur']) * 1000}"
                files[f"7_{name}_trace.csv"] += f'{owner},"{one["name"]}",{link},{times}\n'
        return files

    def rocprof_json(self):
        names = list({event["name"]: 0 for event in self.events})
        records = {"kernel_dispatch": [], "hip_api": []}
        for one in self.events:
            record = {
                "correlation_id": {"internal": one["args"].get("correlation")},
                "start_timestamp": one["ts"] * 1000,
                "end_timestamp": (one["ts"] + one["dur"]) * 1000,
            }
            number = names.index(one["name"])
            if one["cat"] == "kernel":
                info = {"agent_id": {"handle": 9}, "kernel_id": number}
                records["kernel_dispatch"].append(record | {"dispatch_info": info})
            elif one["cat"] == "cuda_runtime":
                records["hip_api"].append(record | {"kind": 0, "operation": number, "thread_id": 1})
        gpu = {"id": {"handle": 9}, "type": 2, "node_id": 2, "product_name": "AMD Instinct MI300X"}
        tool = {
            "agents": [{"id": {"handle": 8}, "type": 1}, gpu | {"caches": [{"size": 1}, {"size": 2}]}],
            "strings": {"buffer_records": [{"kind": "HIP_RUNTIME_API", "operations": names}]},
            "kernel_symbols": [
                {"kernel_id": at, "formatted_kernel_name": name} for at, name in enumerate(names)
            ],
            "buffer_records": records,
        }
        return json.dumps({"rocprofiler-sdk-tool": [tool]})


def training_step(job, load=0):
    """20 ms of products at 60% of the peak."""
    with job.frame("train.py(8): train"):
        with job.frame("torch/utils/data/dataloader.py(700): __next__", "train.py:11"):
            job.load(load)
        for _ in range(10):
            job.op(2000, inputs=shapes([8192, 8848], [8848, 8192]))


def loader_bound(load=30_000):
    return Job().repeat(lambda job: training_step(job, load))
