// Stands in for NVIDIA's libcuda.so.1. It has no GPU, and supports only CUDA 11.4.

int cuDriverGetVersion(int* version) {
  *version = 11040;
  return 0;
}
