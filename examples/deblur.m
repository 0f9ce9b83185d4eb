% Blurs a periodic image of side N, 4096 unless given, with transforms, and restores it by solving
% a dense system, in Octave.
%
%   updraft run octave-cli --no-history deblur.m

n = str2double([argv(); {"4096"}]{1});
sharp = rand(n);
kernel = [0.6; 0.2; zeros(n - 3, 1); 0.2];
blurred = real(ifft(fft(sharp) .* fft(kernel)));
restored = toeplitz(kernel) \ blurred;

difference = norm(restored - sharp, "fro") / norm(sharp, "fro");
printf("relative difference: %.1e\n", difference);
exit(double(!(difference < 1e-12)));
