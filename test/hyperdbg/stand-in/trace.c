// Last Branch Record and Processor Trace, which are slow.
#include "stand-in.h"

static bool lbr_on, pt_on;

static void take_time(void) { Sleep(setting("STANDIN_TRACE_MS", 300) / 4); }

static void dump_branches(void) {
  say("LBR Chronological Trace on core: 0x%x\n", 0);
  for (int i = 0; i < COUNT(branches); i++) {
    if (i % 2) take_time();
    say("\t[%2d] Branch Mispredicted: false, Cycle Count (Decimal): %03d - From: %016llx  To: %016llx\n", i, i + 1,
        branches[i][0], branches[i][1]);
  }
}

static void dump_packets(void) {
  for (int i = 0; i < 4; i++) {
    char line[64];
    take_time();
    sprintf(line, "%016x  tip  %016llx\n", i * 8, branches[4 + i][1]);
    to_stdout(line);
  }
  say("decoded 4 packets\n");
}

bool trace_command(const Command* command) {
  const char *name = command->word[0], *action = command->count > 1 ? command->word[1] : "";
  if (!among(name, "!lbr !lbrdump !pt")) return false;
  bool is_pt = among(name, "!pt"), *on = is_pt ? &pt_on : &lbr_on;
  if (mode == DEBUGGER ? fault("no-trace") : !trace_loaded) {
    say("the trace (hypertrace) module is not loaded. Did you use 'load trace' command?\n");
  } else if (among(name, "!lbrdump") || (is_pt && among(action, "dump"))) {
    if (!*on)
      say("err, %s is not enabled\n", is_pt ? "PT" : "LBR");
    else
      is_pt ? dump_packets() : dump_branches();
  } else if (among(action, is_pt ? "enable disable pause resume flush filter packet" : "enable disable flush filter")) {
    for (int i = 0; i < 4; i++) take_time();
    if (among(action, "enable disable")) *on = among(action, "enable"), journal("%s %sd", is_pt ? "pt" : "lbr", action);
    say("%s %s was successful\n", is_pt ? "PT" : "LBR", action);
  } else {
    misused(command);
  }
  return true;
}
