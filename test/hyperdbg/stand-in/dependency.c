// A DLL that a variant of the stand-in imports and that is never put beside it.
__declspec(dllexport) int stand_in_dependency(void) { return 0; }
