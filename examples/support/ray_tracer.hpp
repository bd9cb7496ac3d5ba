// Some polished spheres on a tiled floor, in low sunlight. A pixel's colour depends on its position alone.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace example {

/// A point, a direction or a colour.
struct triple {
  double x, y, z;

  friend triple operator+(triple a, triple b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend triple operator-(triple a, triple b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend triple operator*(triple a, triple b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
  friend triple operator*(triple a, double scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
};

inline double dot(triple a, triple b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline triple unit(triple a) { return a * (1 / std::sqrt(dot(a, a))); }
inline triple blend(triple from, triple to, double part) { return from + (to - from) * part; }

struct ray {
  triple origin;
  triple direction;  // Of length 1.
};

struct sphere {
  triple centre;
  double radius;
  triple colour;
  double polish;  // The part of the light that it mirrors, when seen head on.

  /// Infinite for a miss.
  double distance_along(const ray& path) const {
    const triple offset = centre - path.origin;
    const double nearest = dot(offset, path.direction);
    const double half_chord_squared = nearest * nearest - dot(offset, offset) + radius * radius;
    return nearest > 0 && half_chord_squared > 0 ? nearest - std::sqrt(half_chord_squared) : HUGE_VAL;
  }
};

inline constexpr std::array<sphere, 6> spheres{{
    {{0, 1, 0.4}, 1, {0.8, 0.8, 0.85}, 0.8},
    {{-2, 0.7, -0.3}, 0.7, {0.8, 0.07, 0.05}, 0.06},
    {{1.9, 0.6, -0.6}, 0.6, {0.03, 0.3, 0.7}, 0.06},
    {{-0.7, 0.3, -1.7}, 0.3, {0.95, 0.6, 0.05}, 0.06},
    {{0.75, 0.24, -2}, 0.24, {0.05, 0.55, 0.25}, 0.06},
    {{3.4, 0.8, 3.2}, 0.8, {0.9, 0.85, 0.8}, 0.06},
}};

inline triple sky(triple direction) {
  return blend({0.95, 0.8, 0.68}, {0.15, 0.35, 0.8}, 1 - std::exp(-5 * std::max(direction.y, 0.0)));
}

inline triple light_at(triple point, triple normal, triple sun) {
  double open_sky = 0.65 + 0.35 * normal.y;
  double sunlight = std::max(dot(normal, sun), 0.0);
  for (const sphere& each : spheres) {
    const triple offset = each.centre - point;
    open_sky *= 1 - std::max(dot(normal, unit(offset)), 0.0) * each.radius * each.radius / dot(offset, offset);
    if (each.distance_along({point, sun}) < HUGE_VAL) sunlight = 0;
  }
  return triple{0.33, 0.39, 0.5} * open_sky + triple{1.1, 0.92, 0.7} * sunlight;
}

inline triple trace(const ray& path, triple sun, int bounces) {
  double distance = path.direction.y < 0 ? -path.origin.y / path.direction.y : HUGE_VAL;
  const sphere* hit = nullptr;
  for (const sphere& each : spheres) {
    if (const double to_each = each.distance_along(path); to_each < distance) {
      distance = to_each;
      hit = &each;
    }
  }
  if (distance == HUGE_VAL) return sky(path.direction);

  const triple point = path.origin + path.direction * distance;
  const triple normal = hit != nullptr ? unit(point - hit->centre) : triple{0, 1, 0};
  const bool is_pale_tile = std::fmod(std::floor(point.x + point.z) + std::floor(point.x - point.z), 2) == 0;
  const triple tile = is_pale_tile ? triple{0.75, 0.72, 0.66} : triple{0.3, 0.31, 0.34};
  triple colour = (hit != nullptr ? hit->colour : tile) * light_at(point, normal, sun);
  if (bounces > 0) {
    const double facing = -dot(normal, path.direction);
    const double polish = hit != nullptr ? hit->polish : 0.05;
    const triple mirrored = path.direction + normal * (2 * facing);
    colour = blend(colour, trace({point, mirrored}, sun, bounces - 1), polish + (1 - polish) * std::pow(1 - facing, 5));
    if (hit != nullptr && dot(mirrored, sun) > 0.995) colour = colour + triple{1, 0.9, 0.75};
  }
  return blend(sky(path.direction), colour, std::exp(-distance * distance / 3000));
}

/// Red, green and blue, for a pixel counted from the top left.
inline std::array<std::uint8_t, 3> pixel_at(unsigned column, unsigned row, unsigned width, unsigned height) {
  constexpr int samples = 24;
  constexpr double golden_ratio = 1.618033988749895;
  constexpr double turn = 6.283185307179586;
  triple sum{};
  for (int i = 0; i < samples; ++i) {
    // Each sample takes another part of the pixel, which smooths edges, and of the sun's disc, which softens shadows.
    const double even = (i + 0.5) / samples;
    const double scattered = std::fmod(i * golden_ratio, 1);
    const double across = (column + even - width / 2.0) / width;
    const double up = (height / 2.0 - row - scattered) / width;
    const triple on_disc = triple{std::cos(turn * scattered), std::sin(turn * scattered), 0} * (0.09 * std::sqrt(even));
    sum = sum + trace({{0, 1.7, -7}, unit({across, up - 0.16, 1})}, unit(triple{-0.8, 0.7, -0.6} + on_disc), 4);
  }
  const auto level = [](double total) {
    return static_cast<std::uint8_t>(std::lround(255 * std::pow(std::clamp(total / samples, 0.0, 1.0), 1 / 2.2)));
  };
  return {level(sum.x), level(sum.y), level(sum.z)};
}

}  // namespace example
