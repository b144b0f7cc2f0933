# A toolchain file that builds with FXLENS_ENVIRONMENT, the folder of environment.yml, and with
# nothing of the system's.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FXLENS_ENVIRONMENT)
file(GLOB CMAKE_CXX_COMPILER ${FXLENS_ENVIRONMENT}/bin/*-conda-linux-gnu-g++)
set(CMAKE_PREFIX_PATH ${FXLENS_ENVIRONMENT})
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_INSTALL_LIBDIR lib)
# After glibc's headers, or GNU libiconv's would make the worker need that library.
set(CMAKE_CXX_FLAGS_INIT "-idirafter \"${FXLENS_ENVIRONMENT}/include\"")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--as-needed \"-Wl,-rpath,${FXLENS_ENVIRONMENT}/lib\"")
# An old glibc would bring -pthread to some targets, which rules out the precompiled headers.
set(THREADS_HAVE_PTHREAD_ARG OFF)
