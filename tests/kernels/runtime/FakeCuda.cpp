// Stands in for the driver and for an NVRTC 13.7 that knows two cards, as far as finding them goes.
#include <cstdlib>

extern "C" {

int cuDriverGetVersion(int* version) {
    const char* given = std::getenv("FAKE_DRIVER_VERSION");
    if (given) *version = std::atoi(given);
    return given ? 0 : 34;  // what NVIDIA's stub library says
}

int nvrtcVersion(int* major, int* minor) {
    *major = 13;
    *minor = 7;
    return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
    *count = 2;
    return 0;
}

int nvrtcGetSupportedArchs(int* capabilities) {
    capabilities[0] = 80;
    capabilities[1] = 90;
    return 0;
}
}
