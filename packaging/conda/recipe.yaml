# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir /tmp/gpusol-conda
package:
  name: gpusol
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - (cd web && npm ci --omit=dev --ignore-scripts --no-audit --no-fund)
    - cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF -DGPUSOL_BUNDLE=OFF
    - cmake --build build --parallel "$CPU_COUNT" --target install

requirements:
  build:
    - gxx_${{ target_platform }} 15.*
    - sysroot_${{ target_platform }} 2.28.*
    - cmake
    - ninja
    - nodejs
  host:
    - cli11 2.7.*
    - cuda-crt-dev_${{ target_platform }} 13.2.*
    - cuda-cudart-dev_${{ target_platform }} 13.2.*
    - cuda-cupti-dev 13.2.*
    - cuda-nvml-dev 13.2.*
    - fast_float
    - fmt 12.*
    - ftxui 6.1.*
    - isa-l
    - libboost-headers >=1.88
    - libcurl
    - liblzma-devel
    - libsqlite
    - libtermkey
    - libutf8proc
    - openssl 3.*
    - pcre2
    - pugixml
    - simdjson 4.*
    - tomlplusplus 3.*
    - zlib
    - zstd
  run:
    - ${{ pin_compatible("ftxui", upper_bound="x.x.x") }}
    - libtermkey
  # NVIDIA's libraries are found at run time, and none is needed.
  ignore_run_exports:
    from_package:
      - cuda-cupti-dev
      - cuda-nvml-dev
      - cuda-cudart-dev_${{ target_platform }}
      - cuda-crt-dev_${{ target_platform }}

tests:
  - script:
      - gpusol status
      - gpusol report "$PREFIX/share/gpusol/examples/simulated-node.jsonl.zst"
      - gpusol serve --listen 0 --no-history --socket agent.sock & sleep 2; kill $! && wait $!

about:
  summary: How much of each GPU's speed of light a job really uses
  license: Apache-2.0
  license_file: LICENSE
