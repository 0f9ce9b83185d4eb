% Eigenproblems and least squares, as Octave passes them to LAPACK.

randn("seed", 21);
a = randn(30);
for matrix = {a, single(a) + 1i * a'}
  m = matrix{1};
  limit = 1000 * eps(class(m));
  [v, d, w] = eig(m);
  assert(norm(m * v - v * d) + norm(w' * m - d * w') < limit * norm(m));
  assert(eig(m), diag(d));
  tall = m(:, 1:10);
  assert(norm(tall' * (tall * (tall \ m(:, 30)) - m(:, 30))) < limit * norm(m)^2);
  [q, r, p] = qr(tall);
  assert(norm(q * r - tall * p) < limit * norm(m));
end
[v, d] = eig(a, "nobalance");
assert(norm(a * v - v * d) < 1e-12);
