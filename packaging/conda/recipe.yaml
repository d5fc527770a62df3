# Builds this checkout with rattler-build. See docs/building.md.

package:
  name: tare
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    # conda-forge has neither Zydis nor libiberty.
    - cmake -B conda-build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG
      -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -DTARE_BUILD_EXAMPLES=OFF -DTARE_BUILD_FORTRAN=OFF
      -DTARE_ZYDIS=OFF -DTARE_IBERTY=OFF
    - cmake --build conda-build --parallel "$CPU_COUNT"
    - cmake --install conda-build

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.22
    - ninja
    - python >=3.9 # for the manual pages and completion
  host:
    - cli11 >=2.3
    - elfutils >=0.186
    - fmt >=8
    - nlohmann_json >=3.9

tests:
  - script:
      - tare --version
      - tare list page-faults
  - package_contents:
      lib: [tare]
      include: [tare/tare.h]

about:
  summary: Performance counters for Linux that a program reads from inside itself
  license: BSD-3-Clause
  license_file: LICENSE
