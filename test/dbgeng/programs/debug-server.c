// A second debugger on Microsoft's engine, in place of a person's WinDbg or of dbgsrv.
// Arguments: ENGINE_FOLDER CONNECTION process-server
//            ENGINE_FOLDER CONNECTION (attach PID | dump FILE | kernel CONNECTION) SYMBOL_PATH COMMAND_FILE
// The person's next command is what appears in COMMAND_FILE. Its output goes between markers.
#define INITGUID
#define COBJMACROS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <dbgeng.h>

static IDebugControl* control;

static HRESULT WINAPI query(IDebugOutputCallbacks* self, REFIID id, void** found) {
  *found = IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IDebugOutputCallbacks) ? self : NULL;
  return *found ? S_OK : E_NOINTERFACE;
}
static ULONG WINAPI count(IDebugOutputCallbacks* self) { return 1; }
static HRESULT WINAPI print(IDebugOutputCallbacks* self, ULONG mask, PCSTR text) { return fputs(text, stdout), S_OK; }

static void require(HRESULT code, const char* what) {
  if (SUCCEEDED(code)) return;
  printf("failed: %s %lx\n", what, code);
  exit(1);
}

static int take(const char* path, char* text, int size) {
  FILE* file = fopen(path, "r");
  if (!file) return 0;
  fgets(text, size, file);
  fclose(file);
  remove(path);
  return 1;
}

// Ctrl+Break, which is the file COMMAND_FILE.break.
static DWORD WINAPI break_in(void* commands) {
  char path[1000], text[8];
  snprintf(path, sizeof path, "%s.break", (char*)commands);
  for (;; Sleep(20)) {
    if (!take(path, text, sizeof text)) continue;
    // Wine kills a process that a break-in meets as it is being resumed.
    Sleep(300);
    control->lpVtbl->SetInterrupt(control, DEBUG_INTERRUPT_ACTIVE);
    puts("broke in");
  }
}

int main(int argc, char** argv) {
  setbuf(stdout, NULL);
  SetDllDirectoryA(argv[1]);
  HRESULT(WINAPI * create)(REFIID, void**);
  char path[1000];
  snprintf(path, sizeof path, "%s\\dbgeng.dll", argv[1]);
  create = (void*)GetProcAddress(LoadLibraryExA(path, NULL, LOAD_WITH_ALTERED_SEARCH_PATH), "DebugCreate");
  IDebugClient* client;
  IDebugSymbols* symbols;
  require(create(&IID_IDebugClient, (void**)&client), "create");
  if (!strcmp(argv[3], "process-server")) {
    require(client->lpVtbl->StartProcessServer(client, DEBUG_CLASS_USER_WINDOWS, argv[2], NULL), "serve");
    puts("ready");
    Sleep(300000);
    return 0;
  }
  client->lpVtbl->QueryInterface(client, &IID_IDebugControl, (void**)&control);
  client->lpVtbl->QueryInterface(client, &IID_IDebugSymbols, (void**)&symbols);
  static IDebugOutputCallbacksVtbl table = {query, count, count, print};
  static IDebugOutputCallbacks output = {&table};
  client->lpVtbl->SetOutputCallbacks(client, &output);
  symbols->lpVtbl->SetSymbolPath(symbols, argv[5]);
  symbols->lpVtbl->SetImagePath(symbols, argv[5]);
  symbols->lpVtbl->AddSymbolOptions(symbols, 0x10);
  control->lpVtbl->AddEngineOptions(control, DEBUG_ENGOPT_INITIAL_BREAK);
  if (!strcmp(argv[3], "dump")) require(client->lpVtbl->OpenDumpFile(client, argv[4]), "open");
  if (!strcmp(argv[3], "attach")) require(client->lpVtbl->AttachProcess(client, 0, atoi(argv[4]), 0), "attach");
  if (!strcmp(argv[3], "kernel")) require(client->lpVtbl->AttachKernel(client, 0, argv[4]), "connect");
  require(control->lpVtbl->WaitForEvent(control, 0, INFINITE), "wait");
  require(client->lpVtbl->StartServer(client, argv[2]), "serve");
  CreateThread(NULL, 0, break_in, argv[6], 0, NULL);
  puts("ready");
  for (DWORD start = GetTickCount(); GetTickCount() - start < 300000;) {
    ULONG status = DEBUG_STATUS_NO_DEBUGGEE;
    char command[1000];
    control->lpVtbl->GetExecutionStatus(control, &status);
    if (status != DEBUG_STATUS_BREAK && status != DEBUG_STATUS_NO_DEBUGGEE) {
      control->lpVtbl->WaitForEvent(control, 0, INFINITE);
    } else if (take(argv[6], command, sizeof command)) {
      client->lpVtbl->FlushCallbacks(client);
      puts("<<<");
      control->lpVtbl->Execute(control, DEBUG_OUTCTL_ALL_CLIENTS, command, 0);
      client->lpVtbl->FlushCallbacks(client);
      puts(">>>");
    } else {
      client->lpVtbl->DispatchCallbacks(client, 5);
    }
  }
  return 0;
}
