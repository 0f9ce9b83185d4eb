// A routine that has the name of one of R's. It takes fewer arguments, which would pass for a valid
// call to that.

extern "C" [[gnu::visibility("default")]] void dqrls_(double* a, const int* lda, const int* m) {
  a[0] = *lda + *m;
}
