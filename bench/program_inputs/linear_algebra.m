% Dense work and transforms in Octave, at the order given. Prints steps as programs.py describes.

order = str2double(argv(){1});
randn("state", 1);
general = randn(order);
other = randn(order);
global left right
left = randn(1, order);
right = randn(order, 1);
definite = general + general' + order * eye(order);
% Octave's eig and svd iterate by QR, which is slow on a CPU.
block = general(1:order / 6, 1:order / 6);
symmetric = block + block';

function step(name, compute)
  global left right
  start = tic();
  factors = compute();
  seconds = toc(start);
  row = left(1:rows(factors{1}));
  for factor = factors
    row *= factor{1};
  end
  printf("%s\t%g\t%.17g\n", name, seconds, abs(row * right(1:columns(row))));
end

% In an anonymous function, Octave would transpose first, and call gemm in place of syrk.
function factors = gram_factors(matrix)
  gram = matrix' * matrix;
  factors = {gram};
end

function factors = qr_factors(matrix)
  [q, r] = qr(matrix);
  factors = {q, r};
end

function factors = eig_factors(matrix)
  [vectors, values] = eig(matrix);
  factors = {vectors, values, vectors'};
end

function factors = svd_factors(matrix)
  [u, s, v] = svd(matrix);
  factors = {u, s, v'};
end

step("A * B", @() {general * other});
step("A' * A", @() gram_factors(general));
step("A \\ B", @() {general \ other});
step("inv", @() {inv(general)});
step("chol", @() {chol(definite)});
step("qr", @() qr_factors(block));
step("eig", @() eig_factors(symmetric));
step("svd", @() svd_factors(block));
step("fft", @() {fft(general)});
step("convolution by fft2", @() {ifft2(fft2(general) .* fft2(other))});
