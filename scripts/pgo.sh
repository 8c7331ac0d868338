# shellcheck shell=bash disable=SC2154 # lib.sh sets root.
# Part of lib.sh: profile-guided optimization of the `package` preset.
#
# The program is first built so that it counts which branches it takes, and is run on the inputs below. The
# compiler then uses those counts for the program that is installed, which reads a log a quarter faster.

# Prints nvidia-smi's log of 8 GPUs, long enough to be read with two threads.
training_log() {
  echo "timestamp, index, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]," \
    "temperature.gpu, clocks.current.sm [MHz]"
  LC_ALL=C awk 'BEGIN {
    for (second = 0; second < 20000; second++) for (gpu = 0; gpu < 8; gpu++)
      printf "2026/01/05 %02d:%02d:%02d.%03d, %d, NVIDIA A100-SXM4-80GB, %d %%, %d MiB, 81920 MiB, %.2f W, %d, %d MHz\n",
        second / 3600, second / 60 % 60, second % 60, 2 * gpu, gpu,
        101 * rand(), 81000 * rand(), 60 + 340 * rand(), 30 + 50 * rand(), 210 + 1200 * rand()
  }'
}

# train FOLDER: runs the program that is in that build folder. The user's own settings must not change what it does.
train() {
  local program=(env --ignore-environment HOME="$1" "$1/gpusol") input
  training_log >"$1/training.csv"
  for input in "$1/training.csv" "$root"/examples/*.{zst,txt}; do
    "${program[@]}" report --log-level error "$input" >/dev/null
  done
  "${program[@]}" stream --json "$root/examples/simulated-node.jsonl.zst" >/dev/null
}

# collect_profile FOLDER: leaves that build folder ready to use the counts. They are taken anew if the code has changed.
collect_profile() {
  local code
  code=$(find "$root"/{src,cmake,CMakeLists.txt,scripts/pgo.sh} "$1/configured-with" -type f -exec sha256sum {} + | sort)
  [[ -e $1/profiled-code && $(<"$1/profiled-code") == "$code" ]] && return
  find "$1" \( -name '*.gcda' -o -name profiled-code \) -delete
  cmake --log-level=WARNING -D GPUSOL_PGO=generate "$1"
  cmake --build "$1" --parallel "$(nproc)" --target gpusol
  train "$1"
  cmake --log-level=WARNING -D GPUSOL_PGO=use "$1"
  echo "$code" >"$1/profiled-code"
}
