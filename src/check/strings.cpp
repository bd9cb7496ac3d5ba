// The standard library has its own compiled copy of std::string's longer members, such as append. The checker cannot
// see into that, so this file, which alone in its library is instrumented, gives the program another.
#include <string>

#ifdef __GLIBCXX__
template class std::basic_string<char>;  // NOLINT(cert-dcl58-cpp)
#endif
