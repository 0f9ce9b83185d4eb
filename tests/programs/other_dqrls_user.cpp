extern "C" void dqrls_(double* a, const int* lda, const int* m);

int main() {
  double a = 0;
  const int size = 1000;
  dqrls_(&a, &size, &size);
  return a == 2 * size ? 0 : 1;
}
