// Memory, symbols and registers.
#include "stand-in.h"

Core cores[2];
int core;
u32 process = 4;
bool symbols_loaded;
static u8 ram[0x100000];

const Module modules[3] = {
    {NT, 0x1046000, "ntoskrnl.exe", "\\SystemRoot\\system32\\ntoskrnl.exe"},
    {HAL, 0x6000, "hal.dll", "\\SystemRoot\\system32\\hal.dll"},
    {DEMO, 0x4000, "demo.sys", "\\??\\C:\\demo files\\demo.sys"},
};

const Symbol symbols[11] = {
    {"nt!KiIdleLoop", NT + 0x1000},    {"nt!KiHaltedCore", NT + 0x1100},     {"nt!NtBuildNumber", NT + 0x2000},
    {"nt!KdPacketEnd", NT + 0x3000},   {"demo!DemoDispatch", DEMO + 0x1000}, {"demo!DemoIncrement", DEMO + 0x1100},
    {"demo!DemoProbe", DEMO + 0x1200}, {"demo!DemoUnused", DEMO + 0x1300},   {"demo!Counter", DEMO + 0x2000},
    {"demo!Gate", DEMO + 0x2100},      {"demo!Greeting", DEMO + 0x2200},
};

static const struct {
  u64 base, physical;
  u32 pages;
} regions[] = {{NT, 0x10000, 4},    {HAL, 0x18000, 1}, {DEMO, 0x20000, 4},
               {STACK, 0x30000, 8}, {APP, 0x40000, 2}, {POOL, 0x80000, 64}};

bool translate(u64 address, u64* physical) {
  for (int i = 0; i < COUNT(regions); i++) {
    u64 offset = address - regions[i].base;
    if (offset >= regions[i].pages * PAGE || (regions[i].base == APP && process != APP_PID)) continue;
    // Swapping the pool's pages in pairs shows up a read that assumes they are physically adjacent.
    *physical = regions[i].physical + (regions[i].base == POOL ? offset ^ PAGE : offset);
    return true;
  }
  return false;
}

u64 virtual_of(u64 physical) {
  for (int i = 0; i < COUNT(regions); i++) {
    u64 offset = physical - regions[i].physical;
    if (offset < regions[i].pages * PAGE) return regions[i].base + (regions[i].base == POOL ? offset ^ PAGE : offset);
  }
  return 0;
}

static u8* byte_at(u64 address, bool physical) {
  return (physical || translate(address, &address)) && address < sizeof ram ? ram + address : NULL;
}

bool peek(u64 address, bool physical, void* out, u32 size) {
  for (u32 i = 0; i < size; i++) {
    u8* byte = byte_at(address + i, physical);
    if (!byte) return false;
    ((u8*)out)[i] = *byte;
  }
  return true;
}

bool poke(u64 address, bool physical, const void* in, u32 size) {
  for (u32 i = 0; i < size; i++) {
    u8* byte = byte_at(address + i, physical);
    if (!byte) return false;
    *byte = ((const u8*)in)[i];
  }
  return true;
}

// A write by the debugger, as opposed to one by the program.
bool edit(u64 address, bool physical, const void* in, u32 size) {
  if (!poke(address, physical, in, size)) return false;
  journal("write %s %llx %x", physical ? "physical" : "virtual", address, size);
  return true;
}

bool find_symbol(const char* name, u64* address) {
  for (int i = 0; symbols_loaded && i < COUNT(symbols); i++) {
    bool bare = !strncmp(symbols[i].name, "nt!", 3) && !_stricmp(symbols[i].name + 3, name);
    if (!bare && _stricmp(symbols[i].name, name)) continue;
    *address = symbols[i].address;
    return true;
  }
  return false;
}

bool name_address(u64 address, char* name) {
  for (int i = 0; symbols_loaded && i < COUNT(symbols); i++) {
    u64 offset = address - symbols[i].address;
    if (offset < 0x100) return sprintf(name, offset ? "%s+0x%llx" : "%s", symbols[i].name, offset);
  }
  return false;
}

static struct {
  char name[8];
  int offset, shift, bits;
} registers[REGISTER_COUNT];
static int defined;

static void define(const char* name, size_t offset, int shift, int bits) {
  strcpy(registers[defined].name, name);
  registers[defined].offset = offset;
  registers[defined].shift = shift;
  registers[defined++].bits = bits;
}

// In the order of REGS_ENUM.
static void define_registers(void) {
  char names[] =
      "rax eax ax ah al rcx ecx cx ch cl rdx edx dx dh dl rbx ebx bx bh bl rsp esp sp - spl rbp ebp bp - bpl "
      "rsi esi si - sil rdi edi di - dil r8 r8d r8w r8h r8l r9 r9d r9w r9h r9l r10 r10d r10w r10h r10l "
      "r11 r11d r11w r11h r11l r12 r12d r12w r12h r12l r13 r13d r13w r13h r13l r14 r14d r14w r14h r14l "
      "r15 r15d r15w r15h r15l ds es fs gs cs ss rflags eflags flags cf pf af zf sf tf if df of iopl nt rf vm ac "
      "vif vip id rip eip ip idtr ldtr gdtr tr cr0 cr2 cr3 cr4 cr8 dr0 dr1 dr2 dr3 dr6 dr7";
  static const int widths[] = {64, 32, 16, 8, 8};
  static const int flag_bits[] = {0, 2, 4, 6, 7, 8, 9, 10, 11, 12, 14, 16, 17, 18, 19, 20, 21};
  int slot = 0;
  for (char* name = strtok(names, " "); name; name = strtok(NULL, " "), slot++) {
    int id = defined;
    if (*name == '-') continue;
    if (id < 76)
      define(name, slot / 5 * 8, slot % 5 == 3 ? 8 : 0, widths[slot % 5]);
    else if (id < 82)
      define(name, offsetof(Core, segment) + (id - 76) * 2, 0, 16);
    else if (id < 85)
      define(name, offsetof(Core, flags), 0, widths[id - 82]);
    else if (id < 102)
      define(name, offsetof(Core, flags), flag_bits[id - 85], id == 94 ? 2 : 1);
    else if (id < 105)
      define(name, offsetof(Core, rip), 0, widths[id - 102]);
    else
      define(name, offsetof(Core, system) + (id - 105) * 8, 0, 64);
  }
}

const char* register_name(int id) { return registers[id].name; }

int find_register(const char* name) {
  for (int id = 0; id < REGISTER_COUNT; id++) {
    if (!_stricmp(registers[id].name, name + (*name == '@'))) return id;
  }
  return -1;
}

u64 get_register(int id) {
  u64 whole = 0;
  memcpy(&whole, (u8*)&cores[core] + registers[id].offset, (registers[id].shift + registers[id].bits + 7) / 8);
  return whole >> registers[id].shift & ~0ull >> (64 - registers[id].bits);
}

void set_register(int id, u64 value) {
  u8* place = (u8*)&cores[core] + registers[id].offset;
  u64 whole = 0, mask = ~0ull >> (64 - registers[id].bits) << registers[id].shift;
  size_t size = (registers[id].shift + registers[id].bits + 7) / 8;
  memcpy(&whole, place, size);
  whole = (whole & ~mask) | (value << registers[id].shift & mask);
  memcpy(place, &whole, size);
  journal("write register %s %llx", registers[id].name, value);
}

u64* msr(u32 number) {
  static u64 lstar = NT + 0x1100, efer = 0xd01;
  return number == 0xc0000082 ? &lstar : number == 0xc0000080 ? &efer : NULL;
}

static u64 cursor;

static void put(const char* bytes, u32 size) {
  poke(cursor, false, bytes, size);
  cursor += size;
}
#define PUT(bytes) put(bytes, sizeof bytes - 1)

static void put_relative(const char* opcode, u64 target, int trailing) {
  put(opcode, strlen(opcode));
  u32 distance = target - (cursor + 4 + trailing);
  put((char*)&distance, 4);
  put("\0", trailing);
}

static void load_program(void) {
  cursor = NT + 0x1000, PUT("\x48\x83\xec\x28"), put_relative("\xe8", DEMO + 0x1000, 0), PUT("\xeb\xf9");
  cursor = NT + 0x1100, PUT("\xf3\x90\xeb\xfc");
  cursor = DEMO + 0x1000, PUT("\x48\x83\xec\x28");
  put_relative("\x48\x8b\x0d", DEMO + 0x2000, 0);
  put_relative("\xe8", DEMO + 0x1100, 0);
  put_relative("\x48\x89\x05", DEMO + 0x2000, 0);
  put_relative("\xe8", DEMO + 0x1200, 0);
  PUT("\x48\x83\xc4\x28\xc3");
  cursor = DEMO + 0x1100, PUT("\x48\x89\xc8\x48\xff\xc0\xc3");
  cursor = DEMO + 0x1200, put_relative("\x80\x3d", DEMO + 0x2100, 1), PUT("\x75\xf7");
  PUT("\xb8\x01\0\0\0\x0f\xa2\xb9\x82\0\0\xc0\x0f\x32\x0f\x30\x0f\x31\xb8\x55\0\0\0\x0f\x05\xe4\x60\xe6\x80\xc3");
  cursor = DEMO + 0x1300, PUT("\x90\xc3");
}

void power_on(void) {
  define_registers();
  process = APP_PID;
  for (int i = 0; i < 4; i++) {
    cursor = (u64[]){NT, HAL, DEMO, APP}[i];
    PUT("MZ\x90\0\x03\0\0\0\x04\0\0\0\xff\xff\0\0");
  }
  process = 4;
  memset(byte_at(NT + 0x1000, false), 0xcc, PAGE);
  memset(byte_at(DEMO + 0x1000, false), 0xcc, PAGE);
  load_program();
  cursor = NT + 0x2000, PUT("\x65\x4a\0\xf0");
  cursor = NT + 0x3000, PUT("\0\x80\xee\xff");
  cursor = DEMO + 0x2200, PUT("Hello from ring 0");
  for (u32 i = 0; i < 64 * PAGE; i++) *byte_at(POOL + i, false) = i % 251;
  for (int i = 0; i < COUNT(cores); i++) {
    cores[i] =
        (Core){.flags = 0x246, .rip = NT + (i ? 0x1100 : 0x1004), .segment = {0x2b, 0x2b, 0x53, 0x2b, 0x10, 0x18}};
    for (int n = 0; n < 16; n++) cores[i].general[n] = i * 0x100 + n + 1;
    cores[i].general[RSP] = STACK + (i ? 0x1800 : 0x800);
    memcpy(cores[i].system, (u64[]){NT + 0x2800, 0, NT + 0x2c00, 0x40, 0x80050033, 0, 0x1ad000, 0x3506f8}, 64);
  }
}
