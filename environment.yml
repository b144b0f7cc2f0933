# What `./dev` builds with where apt cannot serve, and what the wheels are built from.
name: fxlens
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15
  - sysroot_linux-64=2.28 # the oldest glibc that the programs run on
  - cmake>=3.25
  - ninja
  - ccache
  - mold
  - pkg-config
  - fmt>=12
  - cli11
  - nlohmann_json
  - zlib
  - qt6-main
  - libgl-devel
  - font-ttf-dejavu
  - graphviz>=14
  - libarchive=*=lgpl* # the other build links LZO, which is under the GPL
  - re2
  - rapidcheck
  - benchmark
  # For the wheels
  - python>=3.11
  - pip
  - hatchling
  - wheel
  - patchelf
  - auditwheel
