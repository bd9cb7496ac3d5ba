#pragma once

#include <complex>
#include <numbers>

#include "workload.hpp"

namespace bench {

/// The fast Fourier transform, by Cooley and Tukey's recursion on the even and the odd samples.
struct fft {
  static constexpr workload_info info{"fft", "log2 of the samples", {15, 20, 23, 26}, 30};
  static constexpr std::size_t grain = 256;
  using complex = std::complex<double>;

  explicit fft(const settings& given)
      : samples(std::size_t{1} << given.size), spectrum(samples.size()), roots(samples.size()) {
    generator random(given.seed);
    for (complex& each : samples) each = {random.real(), random.real()};
    const std::size_t half = samples.size() / 2;
    for (std::size_t k = 0; k < half; ++k)
      roots[half + k] = std::polar(1.0, -std::numbers::pi * static_cast<double>(k) / static_cast<double>(half));
    for (std::size_t k = half; k-- > 1;) roots[k] = roots[2 * k];
  }

  BENCH_KERNEL void butterflies(complex* out, std::size_t half, std::size_t lo, std::size_t hi) const {
    for (std::size_t k = lo; k < hi; ++k) {
      const complex root = roots[half + k], odd = out[half + k];
      const complex turned(root.real() * odd.real() - root.imag() * odd.imag(),
                           root.real() * odd.imag() + root.imag() * odd.real());
      out[half + k] = out[k] - turned;
      out[k] += turned;
    }
  }

  BENCH_KERNEL void plain(complex* out, const complex* in, std::size_t length, std::size_t stride) const {
    if (length == 2) {
      out[0] = in[0] + in[stride];
      out[1] = in[0] - in[stride];
      return;
    }
    plain(out, in, length / 2, 2 * stride);
    plain(out + length / 2, in + stride, length / 2, 2 * stride);
    butterflies(out, length / 2, 0, length / 2);
  }

  template <class Runtime>
  void transform(Runtime runtime, complex* out, const complex* in, std::size_t length, std::size_t stride) const {
    if (length <= grain) return plain(out, in, length, stride);
    const std::size_t half = length / 2;
    runtime.invoke([&](Runtime r) { transform(r, out, in, half, 2 * stride); },
                   [&](Runtime r) { transform(r, out + half, in + stride, half, 2 * stride); });
    halve(runtime, 0, half, grain, [&](std::size_t lo, std::size_t hi) { butterflies(out, half, lo, hi); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) { transform(r, spectrum.data(), samples.data(), samples.size(), 1); });
  }

  /// The inverse transform's definition, which uses every frequency, must give back some samples.
  void check() const {
    const std::size_t length = samples.size(), half = length / 2;
    for (const std::size_t at : {std::size_t{1}, length / 3, length - 1}) {
      complex total;
      for (std::size_t k = 0; k < length; ++k) {
        const std::size_t angle = k * at & (length - 1);
        total += spectrum[k] * std::conj(angle < half ? roots[half + angle] : -roots[angle]);
      }
      expect_near(std::abs(total / static_cast<double>(length) - samples[at]), 0, 1e-10);
    }
  }

  std::vector<complex> samples, spectrum;
  std::vector<complex> roots;  ///< Those for a transform of length 2h are at h to 2h.
};

}  // namespace bench
