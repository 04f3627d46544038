// Builds only if the folder above is among the include folders.
#include "samples.cpp"
