// The script language, interpreted as it is parsed. With `live` off, the same pass only checks syntax.
#include "stand-in.h"

u64 formatted, event_context, event_id = ~0ull;
bool script_paused;

static const char* at;
static bool live, bad_syntax, failed, in_event;
static struct {
  char name[64];
  u64 value;
} variables[64];

static u64 expression(int level);
static void statement(void);

bool parse_number(const char* text, u64* value) {
  int base = _strnicmp(text, "0n", 2) ? 16 : 10;
  if (base == 10 || !_strnicmp(text, "0x", 2)) text += 2;
  if (!*text || text[strspn(text, base == 10 ? "0123456789" : "0123456789abcdefABCDEF`")]) return false;
  for (*value = 0; *text; text++) {
    if (*text != '`') *value = *value * base + (isdigit(*text) ? *text - '0' : tolower(*text) - 'a' + 10);
  }
  return true;
}

static void skip(void) {
  for (;;) {
    at += strspn(at, " \t\r\n");
    if (!strncmp(at, "//", 2))
      at += strcspn(at, "\n");
    else if (!strncmp(at, "/*", 2) && strstr(at + 2, "*/"))
      at = strstr(at + 2, "*/") + 2;
    else
      return;
  }
}

static bool take(const char* token) {
  skip();
  size_t length = strlen(token);
  if (strncmp(at, token, length) || (isalpha(*token) && (isalnum((u8)at[length]) || at[length] == '_'))) return false;
  at += length;
  return true;
}

static u64 reject(void) {
  bad_syntax = true, live = false, at = "";
  return 0;
}

static void expect(const char* token) {
  if (!take(token)) reject();
}

static u64 fail(const char* text) {
  if (live) say("%s", text), failed = true, live = false;
  return 0;
}

static void read_word(char word[64]) {
  skip();
  int length = 0;
  if (*at && strchr("@$.", *at)) word[length++] = *at++;
  while (length < 63 && (isalnum((u8)*at) || *at == '_' || *at == '`' || (*at == '!' && at[1] != '=')))
    word[length++] = *at++;
  word[length] = 0;
}

static u64* find_variable(const char* name, bool create) {
  for (int i = 0; i < COUNT(variables); i++) {
    if (!*variables[i].name && create) strcpy(variables[i].name, name);
    if (!strcmp(variables[i].name, name)) return &variables[i].value;
  }
  return NULL;
}

// Outside Debugger Mode only an event's script runs on the machine. Anything else runs in the calling process.
static bool on_machine(void) { return mode == DEBUGGER || in_event; }

static u64 access_memory(u64 address, bool physical, u32 size, const u64* written) {
  u64 value = 0;
  if (!live) return 0;
  if (!on_machine()) crash("an expression touched the memory of the calling process");
  if (written) return edit(address, physical, written, size);
  return peek(address, physical, &value, size) ? value : fail(BAD_ADDRESS);
}

static void print_formatted(void) {
  char format[TEXT_SIZE], out[TEXT_SIZE + 300] = "";
  int length = 0;
  expect("\"");
  for (; *at && *at != '"' && length < TEXT_SIZE - 1; at++) {
    bool escaped = *at == '\\' && at[1] && at++;
    format[length++] = escaped && *at == 'n' ? '\n' : escaped && *at == 't' ? '\t' : *at;
  }
  format[length] = 0, length = 0;
  expect("\"");
  for (const char* next = format; *next && length < TEXT_SIZE - 300; next++) {
    if (*next != '%' || *++next == '%') {
      out[length++] = *next;
      continue;
    }
    size_t flags = strspn(next, "-0123456789"), size = strspn(next + flags, "lhw");
    char kind = next[flags + size], spec[16];
    if (!kind || flags > 3 || !strchr("diuxXopcs", kind)) return (void)reject();
    expect(",");
    u64 value = expression(0);
    if (kind == 's') {
      for (int i = 0; i < 256 && (out[length] = access_memory(value + i, false, 1, NULL)); i++) length++;
    } else if (kind == 'c') {
      out[length++] = value;
    } else {
      if (size < 2 && kind != 'p') value = strchr("di", kind) ? (u64)(int32_t)value : (u32)value;
      sprintf(spec, "%%%.*sll%c", (int)flags, next, kind == 'p' ? 'x' : kind);
      length += min(snprintf(out + length, 256, spec, value), 255);
    }
    next += flags + size;
  }
  expect(")");
  if (live) say("%.*s", length, out);
}

static u64 call(char* name) {
  if (!strcmp(name, "printf")) return print_formatted(), 0;
  u64 a[3] = {0}, value = 0;
  int count = 0;
  if (!take(")")) {
    do a[count++] = expression(0);
    while (count < 3 && take(","));
    expect(")");
  }
  char* suffix = strstr(name, "_pa");
  bool physical = suffix && !suffix[3];
  if (physical) *suffix = 0;
  u32 size = among(name, "db eb") ? 1 : among(name, "dw hi low") ? 2 : among(name, "dd ed") ? 4 : 8;
  if (count == 0 && among(name, "pause flush")) return script_paused |= live && *name == 'p';
  if (count == 2 && among(name, "eb ed eq")) return access_memory(a[0], physical, size, &a[1]);
  if (count == 3 && among(name, "memcpy")) {
    for (u64 i = 0; live && i < a[2]; i++)
      value = access_memory(a[1] + i, physical, 1, NULL), access_memory(a[0] + i, physical, 1, &value);
    return 0;
  }
  if (count != 1) return reject();
  if (among(name, "poi db dw dd dq low hi")) return access_memory(a[0] + (*name == 'h' ? 2 : 0), physical, size, NULL);
  if (among(name, "interlocked_increment"))
    return value = access_memory(a[0], false, 8, NULL) + 1, access_memory(a[0], false, 8, &value), value;
  if (among(name, "neg")) return -a[0];
  if (among(name, "not")) return ~a[0];
  if (among(name, "check_address")) return translate(a[0], &value);
  if (among(name, "virtual_to_physical")) return translate(a[0], &value), value;
  if (among(name, "physical_to_virtual")) return virtual_of(a[0]);
  if (among(name, "strlen")) {
    while (access_memory(a[0] + value, false, 1, NULL)) value++;
    return value;
  }
  if (!among(name, "print formats")) return reject();
  if (live && *name == 'p') say("%llx", a[0]);
  if (live && *name == 'f') formatted = a[0];
  return 0;
}

static u64 operand(void) {
  if (take("(")) {
    u64 value = expression(0);
    return expect(")"), value;
  }
  if (take("-")) return -operand();
  if (take("+")) return operand();
  if (take("~")) return ~operand();
  if (take("!")) return !operand();
  if (take("*")) return access_memory(operand(), false, 8, NULL);
  char word[64];
  u64 value;
  read_word(word);
  if (!*word) return reject();
  if (take("(")) return call(word);
  if (find_register(word) >= 0) return on_machine() ? get_register(find_register(word)) : 0;
  if (parse_number(word, &value) || find_symbol(word, &value)) return value;
  if (among(word, "$pid")) return on_machine() ? process : GetCurrentProcessId();
  if (among(word, "$tid")) return on_machine() ? 8 + 4 * core : GetCurrentThreadId();
  if (among(word, "$core")) return core;
  if (among(word, "$ip")) return on_machine() ? cores[core].rip : 0;
  if (among(word, "$context")) return event_context;
  if (among(word, "$event_id")) return event_id;
  if (among(word, "$proc $thread")) return POOL + (word[1] == 'p' ? process : 0x8000 + core * PAGE);
  if (among(word, "$peb $teb $buffer $event_stage")) return 0;
  u64* variable = find_variable(word, false);
  return variable ? *variable : reject();
}

static u64 apply(const char* op, u64 a, u64 b) {
  int64_t left = a, right = b;
  switch (*op) {
    case '|':
      return op[1] ? a || b : a | b;
    case '&':
      return op[1] ? a && b : a & b;
    case '^':
      return a ^ b;
    case '=':
      return a == b;
    case '!':
      return a != b;
    case '<':
      return op[1] == '<' ? a << (b & 63) : op[1] ? left <= right : left < right;
    case '>':
      return op[1] == '>' ? a >> (b & 63) : op[1] ? left >= right : left > right;
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    default:
      return !b ? fail("err, division by zero\n") : *op == '/' ? a / b : a % b;
  }
}

static u64 expression(int level) {
  static const struct {
    const char* text;
    int level;
  } operators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<<", 8}, {">>", 8}, {"<=", 7}, {">=", 7}, {"|", 3},
                   {"^", 4},  {"&", 5},  {"<", 7},  {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
  u64 value = operand();
  for (;;) {
    skip();
    int i = 0;
    while (i < COUNT(operators) && strncmp(at, operators[i].text, strlen(operators[i].text))) i++;
    if (i == COUNT(operators) || operators[i].level <= level) return value;
    take(operators[i].text);
    value = apply(operators[i].text, value, expression(operators[i].level));
  }
}

static void block(bool wanted) {
  bool outer = live;
  live = live && wanted;
  expect("{");
  while (!bad_syntax && !take("}")) statement();
  live = outer && !failed && !bad_syntax;
}

static u64 condition(void) {
  expect("(");
  u64 value = expression(0);
  return expect(")"), value;
}

static void assignment(const char* name) {
  int id = find_register(name);
  u64 value, *variable = id < 0 && !parse_number(name, &value) ? find_variable(name, true) : NULL;
  if (id < 0 && !variable) return (void)reject();
  value = variable ? *variable : get_register(id);
  if (take("++"))
    value++;
  else if (take("--"))
    value--;
  else if (take("+="))
    value += expression(0);
  else if (take("-="))
    value -= expression(0);
  else
    expect("="), value = expression(0);
  if (live && variable) *variable = value;
  if (live && !variable && on_machine()) set_register(id, value);
}

static void statement(void) {
  if (take("if")) {
    bool done = false;
    do {
      bool holds = condition();
      block(holds && !done);
      done |= holds;
    } while (take("elsif"));
    if (take("else")) block(!done);
  } else if (take("while")) {
    const char* start = at;
    for (bool again = true; again && (at = start); again = again && live) block(again = condition());
  } else {
    char word[64];
    read_word(word);
    if (!*word)
      reject();
    else if (take("("))
      call(word);
    else
      assignment(word);
    expect(";");
  }
}

static bool pass(const char* text, bool for_real) {
  at = text, live = for_real, bad_syntax = failed = false, in_event = event_id != ~0ull;
  while (skip(), *at) statement();
  return !bad_syntax && !failed;
}

bool check_script(const char* text, bool show_errors) {
  if (pass(text, false)) return true;
  if (show_errors) say("Line 0:\n%.4000s\n^\nSyntax Error: Invalid Syntax\n", text);
  return false;
}

bool run_script(const char* text) { return pass(text, true); }

// Pasted unescaped, as in the real library: a `)` and a `;` in the text add statements.
bool evaluate(const char* text, u64* value) {
  char script[TEXT_SIZE + 16];
  snprintf(script, sizeof script, "formats(%s);", text);
  if (!check_script(script, false) || !run_script(script)) return false;
  *value = formatted;
  return true;
}
