// A debugger extension that leaves a file behind when it is loaded.
#include <stdlib.h>
#include <windows.h>

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void* reserved) {
  const char* marker = getenv("LOADED_MARKER");
  if (reason == DLL_PROCESS_ATTACH && marker)
    CloseHandle(CreateFileA(marker, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL));
  return TRUE;
}

__declspec(dllexport) HRESULT DebugExtensionInitialize(ULONG* version, ULONG* flags) {
  *version = 0x10000;
  *flags = 0;
  return S_OK;
}

__declspec(dllexport) HRESULT analyze(void* client, const char* arguments) { return S_OK; }
