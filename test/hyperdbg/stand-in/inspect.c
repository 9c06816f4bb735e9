// Commands that read or change the machine without running it.
#include "stand-in.h"

static bool pid_of(const Command* command, u64* pid) {
  int index = option(command, "pid");
  *pid = GetCurrentProcessId();
  if (index && mode == DEBUGGER) return refuse("err, you cannot specify 'pid' for this command in the debugger mode\n");
  return !index || argument(command, index, pid);
}

static void dump(const Command* command, const char* name, bool physical) {
  int style = tolower(*name) == 'u' ? 2 : among(name, "db") ? 4 : among(name, "dc") ? 5 : among(name, "dq") ? 6 : 7;
  int length = option(command, "l");
  u64 address, pid, size = style == 2 ? 0x40 : 0x80;
  if (!pid_of(command, &pid) || !argument(command, 1, &address) || (length && !argument(command, length, &size)))
    return;
  show_memory(style, address, physical, pid, size);
}

static void enter(const Command* command, const char* name, bool physical) {
  u8 bytes[COUNT(command->word) * 8];
  u32 size = 0, width = among(name, "eb") ? 1 : among(name, "ed") ? 4 : 8;
  u64 address, pid, value;
  if (!pid_of(command, &pid) || !argument(command, 1, &address)) return;
  for (int i = 2; i < command->count; i++) {
    if (among(command->word[i], "pid") && ++i) continue;
    if (!parse_number(command->word[i], &value) || (width < 8 && value >> width * 8))
      return say("please specify a correct hex value to change the memory content\n\n");
    memcpy(bytes + size, &value, width), size += width;
  }
  size ? write_target(address, physical, pid, bytes, size) : misused(command);
}

static const char* rest(const Command* command) {
  const char* after = strstr(command->line, command->word[0]);
  return after ? after + strlen(command->word[0]) : "";
}

static void registers(const Command* command) {
  char name[16] = "";
  u64 value;
  const char* equals = strchr(command->line, '=');
  if (mode != DEBUGGER)
    return say(
        "err, reading registers (r) is not valid in the current context, you should connect to a debuggee or attach to "
        "a process\n");
  if (command->count == 1) return show_registers();
  sscanf(command->word[1], "%15[^=]", name);
  int id = find_register(name);
  if (id < 0)
    say("err, invalid register\n");
  else if (!equals)
    say("%s=%016llx\n", register_name(id), get_register(id));
  else if (evaluate(equals + 1, &value))
    set_register(id, value);
  else
    say("Syntax Error: Invalid Syntax\n");
}

static void stack(const Command* command) {
  u64 base = cores[core].general[RSP], size = 0x200;
  int from = option(command, "base"), length = option(command, "l");
  if (mode != DEBUGGER) return say("err, tracing callstack is not possible when you're not connected to a debuggee\n");
  if ((from && !argument(command, from, &base)) || (length && !argument(command, length, &size))) return;
  show_stack(base, size, command->word[0][1]);
}

static void script(const Command* command) {
  char text[TEXT_SIZE + 16];
  bool is_print = among(command->word[0], "print");
  if (command->count == 1) return (void)misused(command);
  if (is_print && mode != DEBUGGER) return say("err, you're not connected to any debuggee\n");
  if (mode != DEBUGGER) say("this command should not be used while you're in VMI-Mode or not in the debugger mode\n");
  snprintf(text, sizeof text, is_print ? "print(%s);" : "%s", rest(command));
  if (check_script(text, true) && run_script(text) && is_print) say("\n");
}

static void formats(const Command* command) {
  u64 value;
  if (!evaluate(rest(command), &value)) return say("err, couldn't resolve error at '%s'\n", rest(command));
  say("evaluate expression:\n"), say("Hex :        %08llx`%08llx\n", value >> 32, value & ANY);
  say("Decimal :    %d\n", (int)value), say("Octal :      %o\n", (u32)value);
}

static bool matches(const char* mask, const char* text) {
  if (*mask == '*') return matches(mask + 1, text) || (*text && matches(mask, text + 1));
  return *mask ? *text && (*mask == '?' || tolower(*mask) == tolower(*text)) && matches(mask + 1, text + 1) : !*text;
}

static void examine(const Command* command) {
  if (command->count != 2) return (void)misused(command);
  for (const Symbol* symbol = symbols; symbols_loaded && symbol < symbols + COUNT(symbols); symbol++) {
    if (matches(command->word[1], symbol->name))
      say("%08llx`%08llx  %s\n", symbol->address >> 32, symbol->address & ANY, symbol->name);
  }
}

static void select_core(const Command* command) {
  u64 value;
  if (mode != DEBUGGER)
    say("err, you're not connected to any debuggee\n");
  else if (command->count == 1)
    say("current processor : 0x%x\n", core);
  else if (!parse_number(command->word[1], &value) || value >= COUNT(cores))
    say("err, invalid core id (c0000006)\n");
  else
    core = value, say("current operating core changed to 0x%x\n", core), show_instruction(cores[core].rip, false, true);
}

static void select_process(const Command* command) {
  u64 pid;
  int index = option(command, "pid");
  if (command->count > 1 && among(command->word[1], "list")) {
    say("PROCESS\t%llx\n\tProcess Id: %04x\tDirBase (Kernel Cr3): %016x\tImage: %s\n\n", POOL + 4, 4, 0x1ad000,
        "System");
    say("PROCESS\t%llx\n\tProcess Id: %04x\tDirBase (Kernel Cr3): %016x\tImage: %s\n\n", POOL + APP_PID, APP_PID,
        0x2be000, "app.exe");
  } else if (mode != DEBUGGER) {
    say("err, you're not connected to any debuggee in Debugger Mode\n");
  } else if (!index) {
    say("process id: %x\nprocess (_EPROCESS): %08llx`%08x\nprocess name (16-Byte): %s\n", process, POOL >> 32, process,
        process == 4 ? "System" : "app.exe");
  } else if (argument(command, index, &pid)) {
    pending_process = pid;
    say("press 'g' to continue the debuggee, if the pid or the process object address is valid then the debuggee will "
        "be automatically paused when it attached to the target process\n");
  }
}

static void access_msr(const Command* command) {
  u64 number, value;
  if (!argument(command, 1, &number)) return;
  if (!msr(number)) return say("ioctl failed with code (1f), either msr index or core id is invalid\n");
  if (among(command->word[0], "wrmsr")) {
    if (argument(command, 2, &value)) *msr(number) = value, journal("write msr %llx %llx", number, value);
    return;
  }
  for (int i = 0; i < COUNT(cores); i++)
    say("core : 0x%x - msr[%llx] = %08llx`%08llx\n", i, number, *msr(number) >> 32, *msr(number) & ANY);
}

static void convert(const Command* command) {
  u64 address, result;
  if (!argument(command, 1, &address)) return;
  if (among(command->word[0], "!pa2va") ? !(result = virtual_of(address)) : !translate(address, &result))
    return say(BAD_ADDRESS);
  if (among(command->word[0], "!pte"))
    say("VA %llx\nPTE at %llx\tcontains %016llx\n", address, 0xfffff68000000000 + (address >> 9 & 0x7ffffffff8),
        (result & -PAGE) | 0x63);
  else
    say("%llx\n", result);
}

bool inspect_command(const Command* command) {
  const char* name = command->word[0];
  bool physical = *name == '!';
  if (among(name + physical, "db dc dd dq u u64 u2 u32"))
    dump(command, name + physical, physical);
  else if (among(name + physical, "eb ed eq"))
    enter(command, name + physical, physical);
  else if (among(name, "r"))
    registers(command);
  else if (among(name, "k kd kq"))
    stack(command);
  else if (among(name, "? eval evaluate print"))
    script(command);
  else if (among(name, ".formats"))
    formats(command);
  else if (among(name, "x"))
    examine(command);
  else if (among(name, "lm"))
    show_modules(command);
  else if (among(name, "~ core"))
    select_core(command);
  else if (among(name, ".process .process2 process"))
    select_process(command);
  else if (among(name, ".thread") && command->count == 1)
    say("thread id: %x (pid: %x)\n", 8 + 4 * core, process);
  else if (among(name, "rdmsr wrmsr"))
    access_msr(command);
  else if (among(name, "!va2pa !pa2va !pte"))
    convert(command);
  else if (among(name, "cpu"))
    say("GenuineIntel\nVMX supported\n");
  else if (among(name, "flush"))
    say("flushing buffers was successful, total 0 messages were cleared.\n");
  else
    return false;
  return true;
}
