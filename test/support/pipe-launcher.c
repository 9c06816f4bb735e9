// Runs the rest of its command line on pipes made by Windows, and copies bytes both ways.
// Under Wine, Node cannot use a Unix pipe as stdin, stdout or stderr.
#include <windows.h>

typedef struct {
  HANDLE from, to;
} Route;

static DWORD WINAPI copy(void* argument) {
  const Route* route = argument;
  char buffer[16384];
  DWORD count, written;
  while (ReadFile(route->from, buffer, sizeof buffer, &count, NULL) && count > 0) {
    if (!WriteFile(route->to, buffer, count, &written, NULL)) break;
  }
  CloseHandle(route->to);
  return 0;
}

static wchar_t* afterOwnName(wchar_t* line) {
  for (BOOL quoted = FALSE; *line && (quoted || *line != L' '); line++) quoted ^= *line == L'"';
  while (*line == L' ') line++;
  return line;
}

int main(void) {
  static Route routes[3];
  HANDLE theirs[3], threads[3];
  for (int stream = 0; stream < 3; stream++) {
    HANDLE read, write, standard = GetStdHandle(STD_INPUT_HANDLE - stream);
    if (!CreatePipe(&read, &write, NULL, 65536)) return 125;
    routes[stream] = stream == 0 ? (Route){standard, write} : (Route){read, standard};
    theirs[stream] = stream == 0 ? read : write;
    SetHandleInformation(standard, HANDLE_FLAG_INHERIT, 0);
    SetHandleInformation(theirs[stream], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  }

  STARTUPINFOW start = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES};
  start.hStdInput = theirs[0];
  start.hStdOutput = theirs[1];
  start.hStdError = theirs[2];
  PROCESS_INFORMATION child;
  wchar_t* command = afterOwnName(GetCommandLineW());
  if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) return 127;
  for (int stream = 0; stream < 3; stream++) {
    CloseHandle(theirs[stream]);
    threads[stream] = CreateThread(NULL, 0, copy, &routes[stream], 0, NULL);
  }

  DWORD code;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &code);
  // Bounded, as the child's own children may hold its output open.
  WaitForMultipleObjects(2, threads + 1, TRUE, 2000);
  return (int)code;
}
