// Sets aside the macros with which other libraries take over ordinary words. Each public header includes this first and
// restore_macros.hpp last, which also protects the standard, Boost and MPI headers that it includes in between.
//
// There is no include guard, because the pairs nest.

// Qt
#pragma push_macro("slots")
#undef slots
#pragma push_macro("signals")
#undef signals
#pragma push_macro("emit")
#undef emit
#pragma push_macro("foreach")
#undef foreach
#pragma push_macro("forever")
#undef forever

// Windows
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small
#pragma push_macro("interface")
#undef interface
#pragma push_macro("hyper")
#undef hyper
#pragma push_macro("pascal")
#undef pascal
#pragma push_macro("cdecl")
#undef cdecl
#pragma push_macro("IN")
#undef IN
#pragma push_macro("OUT")
#undef OUT
#pragma push_macro("ERROR")
#undef ERROR
#pragma push_macro("DELETE")
#undef DELETE
#pragma push_macro("CONST")
#undef CONST
#pragma push_macro("OPTIONAL")
#undef OPTIONAL
#pragma push_macro("Yield")
#undef Yield

// X11
#pragma push_macro("None")
#undef None
#pragma push_macro("Status")
#undef Status
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("True")
#undef True
#pragma push_macro("False")
#undef False
#pragma push_macro("Success")
#undef Success
#pragma push_macro("Always")
#undef Always
#pragma push_macro("Above")
#undef Above
#pragma push_macro("Below")
#undef Below
#pragma push_macro("Complex")
#undef Complex
