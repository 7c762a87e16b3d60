#include "cases.cl"
