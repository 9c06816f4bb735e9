// The few x64 instructions that the program uses, with their real encodings.
#include "stand-in.h"

enum {
  NOP,
  PAUSE,
  INT3,
  RET,
  CALL,
  JMP,
  JNZ,
  SUB,
  ADD,
  LOAD,
  STORE,
  TEST_GATE,
  COPY,
  INC,
  SET_EAX,
  SET_ECX,
  CPUID,
  RDMSR,
  WRMSR,
  RDTSC,
  SYSCALL,
  PORT_IN,
  PORT_OUT,
  ZEROS
};

static const struct {
  const char* opcode;
  int opcode_size, operand_size, trailing;
  bool relative;
  const char* text;
} forms[] = {
    [NOP] = {"\x90", 1, 0, 0, false, "nop"},
    [PAUSE] = {"\xf3\x90", 2, 0, 0, false, "pause"},
    [INT3] = {"\xcc", 1, 0, 0, false, "int3"},
    [RET] = {"\xc3", 1, 0, 0, false, "ret"},
    [CALL] = {"\xe8", 1, 4, 0, true, "call %s"},
    [JMP] = {"\xeb", 1, 1, 0, true, "jmp %s"},
    [JNZ] = {"\x75", 1, 1, 0, true, "jnz %s"},
    [SUB] = {"\x48\x83\xec", 3, 1, 0, false, "sub rsp, %s"},
    [ADD] = {"\x48\x83\xc4", 3, 1, 0, false, "add rsp, %s"},
    [LOAD] = {"\x48\x8b\x0d", 3, 4, 0, true, "mov rcx, qword ptr ds:[%s]"},
    [STORE] = {"\x48\x89\x05", 3, 4, 0, true, "mov qword ptr ds:[%s], rax"},
    [TEST_GATE] = {"\x80\x3d", 2, 4, 1, true, "cmp byte ptr ds:[%s], 0x00"},
    [COPY] = {"\x48\x89\xc8", 3, 0, 0, false, "mov rax, rcx"},
    [INC] = {"\x48\xff\xc0", 3, 0, 0, false, "inc rax"},
    [SET_EAX] = {"\xb8", 1, 4, 0, false, "mov eax, %s"},
    [SET_ECX] = {"\xb9", 1, 4, 0, false, "mov ecx, %s"},
    [CPUID] = {"\x0f\xa2", 2, 0, 0, false, "cpuid"},
    [RDMSR] = {"\x0f\x32", 2, 0, 0, false, "rdmsr"},
    [WRMSR] = {"\x0f\x30", 2, 0, 0, false, "wrmsr"},
    [RDTSC] = {"\x0f\x31", 2, 0, 0, false, "rdtsc"},
    [SYSCALL] = {"\x0f\x05", 2, 0, 0, false, "syscall"},
    [PORT_IN] = {"\xe4", 1, 1, 0, false, "in al, %s"},
    [PORT_OUT] = {"\xe6", 1, 1, 0, false, "out %s, al"},
    [ZEROS] = {"\0\0", 2, 0, 0, false, "add byte ptr ds:[rax], al"},
};

u64 branches[8][2];

bool decode(u64 address, bool physical, Instruction* out) {
  for (int i = 0; i < COUNT(forms); i++) {
    int length = forms[i].opcode_size + forms[i].operand_size + forms[i].trailing;
    *out = (Instruction){length, i == CALL, i == RET, i == JNZ, .form = i};
    if (!peek(address, physical, out->bytes, length) || memcmp(out->bytes, forms[i].opcode, forms[i].opcode_size))
      continue;
    memcpy(&out->operand, out->bytes + forms[i].opcode_size, forms[i].operand_size);
    char operand[100], name[64];
    sprintf(operand, "0x%02llX", out->operand);
    if (forms[i].relative) {
      out->operand = address + length + (forms[i].operand_size == 1 ? (int8_t)out->operand : (int32_t)out->operand);
      sprintf(operand, "0x%016llX", out->operand);
      if (name_address(out->operand, name) && !strchr(name, '+'))
        sprintf(operand, "<%s (%016llx)>", name, out->operand);
    }
    sprintf(out->text, forms[i].text, operand);
    return true;
  }
  return false;
}

// Knows the forms that have no operand.
bool assemble(const char* text, u8* out, u32* size) {
  *size = 0;
  while (*(text += strspn(text, "; \n"))) {
    size_t length = strcspn(text, ";\n");
    int i = 0;
    while (i < COUNT(forms) &&
           (forms[i].operand_size || strlen(forms[i].text) != length || _strnicmp(text, forms[i].text, length)))
      i++;
    if (i == COUNT(forms)) return refuse("err, failed to assemble the code\n");
    if (out) memcpy(out + *size, forms[i].opcode, forms[i].opcode_size);
    *size += forms[i].opcode_size;
    text += length;
  }
  return true;
}

static void branch(u64 from, u64 to) {
  memmove(branches, branches + 1, sizeof branches - sizeof branches[0]);
  branches[7][0] = from;
  branches[7][1] = cores[core].rip = to;
}

// Runs one instruction of the current core, then whatever waits at the next one.
void execute(void) {
  Core* cpu = &cores[core];
  u64 *r = cpu->general, from = cpu->rip, value = 0;
  Instruction now;
  if (!decode(from, false, &now)) return fire("!exception", 6);
  cpu->rip += now.length;
  switch (now.form) {
    case INT3:
      stop_wanted = true;
      break;
    case RET:
      peek(r[RSP], false, &value, 8), r[RSP] += 8, branch(from, value);
      break;
    case CALL:
      poke(r[RSP] -= 8, false, &cpu->rip, 8), branch(from, now.operand);
      break;
    case JMP:
      branch(from, now.operand), fire("!interrupt", 0xd1);
      break;
    case JNZ:
      if (!(cpu->flags & 0x40)) branch(from, now.operand);
      break;
    case SUB:
      r[RSP] -= now.operand;
      break;
    case ADD:
      r[RSP] += now.operand;
      break;
    case LOAD:
      fire("r", now.operand), peek(now.operand, false, &r[RCX], 8);
      break;
    case STORE:
      fire("w", now.operand), poke(now.operand, false, &r[RAX], 8);
      break;
    case TEST_GATE:
      peek(now.operand, false, &value, 1), cpu->flags = (cpu->flags & ~0x40) | (value ? 0 : 0x40);
      break;
    case COPY:
      r[RAX] = r[RCX];
      break;
    case INC:
      r[RAX]++;
      break;
    case SET_EAX:
      r[RAX] = now.operand;
      break;
    case SET_ECX:
      r[RCX] = now.operand;
      break;
    case CPUID:
      fire("!cpuid", r[RAX]), r[RAX] = 0x906ea;
      break;
    case RDMSR:
      fire("!msrread", r[RCX]), value = msr(r[RCX]) ? *msr(r[RCX]) : 0, r[RAX] = (u32)value, r[RDX] = value >> 32;
      break;
    case WRMSR:
      fire("!msrwrite", r[RCX]);
      break;
    case RDTSC:
      fire("!tsc", 0);
      break;
    case SYSCALL:
      fire("!syscall", r[RAX]), fire("!exception", 0xe), fire("!sysret", cpu->rip);
      break;
    case PORT_IN:
      fire("!ioin", now.operand);
      break;
    case PORT_OUT:
      fire("!ioout", now.operand);
      break;
  }
  fire("!epthook", cpu->rip);
  fire("x", cpu->rip);
  check_breakpoints();
}
