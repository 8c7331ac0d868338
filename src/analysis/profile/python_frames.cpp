#include "analysis/profile/python_frames.hpp"

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

constexpr std::string_view module_mark = "nn.Module: ";

// PyTorch cuts the folders of sys.path off a path, so only its first name tells whose a file is.
constexpr std::string_view plumbing_names =
    " torch triton numpy tqdm typing_extensions.py torch_guard.py functorch torchgen importlib asyncio "
    "collections concurrent ctypes encodings json logging multiprocessing re unittest abc.py bisect.py "
    "_collections_abc.py _weakrefset.py contextlib.py copy.py copyreg.py dataclasses.py enum.py fnmatch.py "
    "functools.py genericpath.py inspect.py linecache.py os.py pathlib pathlib.py pickle.py posixpath.py "
    "queue.py random.py runpy.py selectors.py signal.py socket.py subprocess.py threading.py traceback.py "
    "types.py typing.py warnings.py weakref.py ";

constexpr std::string_view library_names =
    " accelerate aiter albumentations apex bitsandbytes composer deepspeed diffusers einops fairscale "
    "fbgemm_gpu flash_attn flashinfer hydra lightning lightning_fabric megatron pandas peft PIL "
    "pytorch_lightning ray scipy sgl_kernel sglang sklearn timm tokenizers torch_geometric torchaudio "
    "torchmetrics torchrec torchvision transformer_engine transformers trl vllm webdataset xformers ";

bool lists_name(std::string_view list, std::string_view name) {
  for (auto word = take_word(list); !word.empty(); word = take_word(list)) {
    if (word == name) return true;
  }
  return false;
}

// What follows the folder that packages are installed in.
bool take_install_folder(std::string_view& path) {
  const auto at = path.rfind("-packages");
  if (at == std::string_view::npos || at + 10 > path.size()) return false;
  path.remove_prefix(at + 10);
  return true;
}

}  // namespace

PythonFrame parse_frame(std::string_view name) {
  const auto close = name.rfind("): ");
  const auto open = close == std::string_view::npos ? close : name.rfind('(', close);
  if (open == std::string_view::npos) return {};
  auto file = name.substr(0, open);
  take_install_folder(file);
  return {.file = file, .line = name.substr(open + 1, close - open - 1), .function = name.substr(close + 3)};
}

FrameRole role_of_frame(std::string_view name) {
  if (name.starts_with(module_mark)) return FrameRole::Module;
  const auto file = parse_frame(name).file;
  const bool is_installed = take_install_folder(name);
  const auto top = file.substr(0, file.find_first_of("/\\"));
  const bool is_generated =
      file.contains("torchinductor_") || (file.starts_with('<') && !file.starts_with("<ipython"));
  if (file.empty() || is_generated || lists_name(plumbing_names, top) || file.contains("/lib/python3") ||
      file.contains("/torch/"))
    return FrameRole::Plumbing;
  return is_installed || lists_name(library_names, top) || file.contains("/sglang/srt/") ? FrameRole::Library
                                                                                         : FrameRole::User;
}

std::string_view module_class(std::string_view name) {
  take_prefix(name, module_mark);
  const auto mark = name.rfind('_');
  return mark != std::string_view::npos && is_digits(name.substr(mark + 1)) ? name.substr(0, mark) : name;
}

}  // namespace gpusol::profiling
