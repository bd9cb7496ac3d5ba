// Undoes one hide_macros.hpp. There is no include guard, because the pairs nest.

// Qt
#pragma pop_macro("slots")
#pragma pop_macro("signals")
#pragma pop_macro("emit")
#pragma pop_macro("foreach")
#pragma pop_macro("forever")

// Windows
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("interface")
#pragma pop_macro("hyper")
#pragma pop_macro("pascal")
#pragma pop_macro("cdecl")
#pragma pop_macro("IN")
#pragma pop_macro("OUT")
#pragma pop_macro("ERROR")
#pragma pop_macro("DELETE")
#pragma pop_macro("CONST")
#pragma pop_macro("OPTIONAL")
#pragma pop_macro("Yield")

// X11
#pragma pop_macro("None")
#pragma pop_macro("Status")
#pragma pop_macro("Bool")
#pragma pop_macro("True")
#pragma pop_macro("False")
#pragma pop_macro("Success")
#pragma pop_macro("Always")
#pragma pop_macro("Above")
#pragma pop_macro("Below")
#pragma pop_macro("Complex")
