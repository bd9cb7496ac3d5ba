// CGAL's parallel Delaunay triangulation and its parallel mesher.
#define CGAL_LINKED_WITH_TBB
#include <CGAL/Delaunay_triangulation_3.h>
#include <CGAL/Exact_predicates_inexact_constructions_kernel.h>
#include <CGAL/Labeled_mesh_domain_3.h>
#include <CGAL/Mesh_complex_3_in_triangulation_3.h>
#include <CGAL/Mesh_criteria_3.h>
#include <CGAL/Mesh_triangulation_3.h>
#include <CGAL/make_mesh_3.h>
#include <CGAL/point_generators_3.h>

#include "report.hpp"

namespace {

using kernel = CGAL::Exact_predicates_inexact_constructions_kernel;
using point = kernel::Point_3;

long triangulate(const std::vector<point>& points) {
  using cells =
      CGAL::Triangulation_data_structure_3<CGAL::Triangulation_vertex_base_3<kernel>,
                                           CGAL::Delaunay_triangulation_cell_base_3<kernel>, CGAL::Parallel_tag>;
  using triangulation = CGAL::Delaunay_triangulation_3<kernel, cells>;
  triangulation::Lock_data_structure locks(CGAL::Bbox_3(-1, -1, -1, 1, 1, 1), 50);
  return static_cast<long>(triangulation(points.begin(), points.end(), &locks).number_of_cells());
}

double outside_ball(const point& p) { return CGAL::squared_distance(p, point(CGAL::ORIGIN)) - 1; }

/// The mesh depends on the schedule, so the result is its volume, in hundredths.
long mesh_a_ball() {
  using domain = CGAL::Labeled_mesh_domain_3<kernel>;
  using triangulation = CGAL::Mesh_triangulation_3<domain, CGAL::Default, CGAL::Parallel_tag>::type;
  namespace given = CGAL::parameters;
  const CGAL::Mesh_criteria_3<triangulation> criteria(given::facet_size = 0.04, given::cell_size = 0.04);
  const auto mesh = CGAL::make_mesh_3<CGAL::Mesh_complex_3_in_triangulation_3<triangulation>>(
      domain::create_implicit_mesh_domain(outside_ball, kernel::Sphere_3(CGAL::ORIGIN, 2.0)), criteria,
      given::no_perturb(), given::no_exude());
  double volume = 0;
  for (auto cell = mesh.cells_in_complex_begin(); cell != mesh.cells_in_complex_end(); ++cell)
    volume += mesh.triangulation().tetrahedron(cell).volume();
  return static_cast<long>(100 * volume);
}

}  // namespace

int main() {
  CGAL::Random random(1);
  std::vector<point> points;
  std::copy_n(CGAL::Random_points_in_cube_3<point>(1, random), 200'000, std::back_inserter(points));
  report("CGAL: Delaunay of 200000 points", 5, 1, [&] { return triangulate(points); });
  report("CGAL: mesh of a ball", 5, 1, mesh_a_ball);
}
