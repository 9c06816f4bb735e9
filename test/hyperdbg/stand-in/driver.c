// The driver's service and its modules, which must come and go in order.
#include "stand-in.h"

bool vmm_loaded, trace_loaded, kd_loaded;
static bool installed, started, has_path;

static int failure(const char* text) { return say("%s", text), 1; }

static int set(bool* state, bool value, const char* entry) {
  if (*state != value) journal("%s", entry);
  *state = value;
  return 0;
}

static int start(void) {
  if (!installed) return failure("err, OpenService failed (424)\n");
  if (fault("unsigned"))
    return failure(
        "err, failed loading driver\nit's because either the driver signature enforcement is enabled or HVCI prevents "
        "the driver from loading\n");
  return set(&started, true, "driver started");
}

static int install(void) {
  static int attempts;
  const char* error = NULL;
  if (fault("no-rights"))
    error = "err, OpenSCManager failed (5)\n";
  else if (fault("no-driver") || (mode != NETWORK && !has_path))
    error = "err, target file is not loaded\n";
  else if (fault("stale-service") && !attempts++)
    error = "err, previous instance of the service is not fully deleted. Try again...\n";
  if (error)
    say("%s", error);
  else
    set(&installed, true, "driver installed");
  return error || start() ? failure("unable to install KD driver\n") : 0;
}

static int stop(void) {
  if (!started || fault("stop-fails")) return failure("warning, failed to stop the driver\n");
  if (kd_loaded) hang("a thread is still blocked in the driver");
  return set(&started, false, "driver stopped");
}

static int uninstall(void) {
  if (!installed) return failure("err, OpenService failed (424)\n");
  return started ? failure("err, DeleteService failed (430)\n") : set(&installed, false, "driver uninstalled");
}

static int load_kd(void) {
  return started ? set(&kd_loaded, true, "kd loaded") : failure("err, CreateFile failed (2)\n");
}

static int load_vmm(void) {
  say("current processor vendor is : %s\n", fault("amd") ? "AuthenticAMD" : "GenuineIntel");
  if (trace_loaded)
    return failure("err, the trace module is currently loaded and should be unloaded before loading the vmm module\n");
  if (fault("amd"))
    return failure(
        "err, this program is not designed to run in a non-VT-x environment. It needs an Intel processor.\n");
  say("virtualization technology is vt-x\n");
  if (fault("no-vtx"))
    return failure(
        "vmx operation is not supported by your processor (if you are using an Intel processor, it might be because "
        "VBS is not disabled!)\n");
  say("vmx operation is supported by your processor\n");
  if (load_kd()) return 1;
  if (fault("vmm-fails")) return failure("err, initializing VMM module\n");
  set(&vmm_loaded, true, "vmm loaded");
  start_machine();
  return say("vmm module is running...\n"), 0;
}

static int load_trace(void) {
  if (fault("no-trace")) return failure("err, initializing hypertrace module\n");
  if (load_kd()) return 1;
  say("hypertrace (trace) module is running...\n");
  return set(&trace_loaded, true, "trace loaded");
}

static int unload_trace(void) {
  if (!trace_loaded) return failure("the trace (hypertrace) module is not loaded. Did you use 'load trace' command?\n");
  say("the trace module is unloaded!\n");
  return set(&trace_loaded, false, "trace unloaded");
}

static int unload_vmm(void) {
  if (!vmm_loaded) return failure("the vmm (virtualization) module is not loaded. Did you use 'load vmm' command?\n");
  say("start terminating vmm...\n");
  if (fault("unload-fails")) return failure("ioctl failed with code 0x1f\n");
  if (trace_loaded) unload_trace();
  lock();
  clear_all(false);
  set(&vmm_loaded, false, "vmm unloaded");
  unlock();
  return say("you're not on HyperDbg's hypervisor anymore!\n"), 0;
}

static int unload_kd(void) {
  if (!kd_loaded) return failure(NO_DRIVER);
  if (vmm_loaded || trace_loaded)
    return failure("err, unable to unload the kd module because another module uses it\n");
  say("the debugger module is unloaded!\n");
  return set(&kd_loaded, false, "kd unloaded");
}

static int load_all(void) { return load_vmm() || load_trace(); }

static int unload_all(void) {
  return (trace_loaded && unload_trace()) || (vmm_loaded && unload_vmm()) || (kd_loaded && unload_kd());
}

bool driver_command(const Command* command) {
  const char* module = command->word[command->count - 1];
  bool loading = among(command->word[0], "load .load");
  if (!loading && !among(command->word[0], "unload .unload")) return false;
  if (mode == DETACHED)
    say("you're not connected to any instance of HyperDbg, did you use '.connect'? \n");
  else if (mode == DEBUGGER)
    say("you're connected to a an instance of HyperDbg, please use '.debug close' command\n");
  else if (!among(module, "vmm trace kd all"))
    say("err, module not found\n");
  else if (loading && among(module, "vmm") && vmm_loaded)
    say("the vmm module is already running, if you use 'load' before, please first unload it using the 'unload' "
        "command\n");
  else if (loading) {
    say("loading the %s module\n", module);
    int (*load)(void) = among(module, "vmm")     ? load_vmm
                        : among(module, "trace") ? load_trace
                        : among(module, "kd")    ? load_kd
                                                 : load_all;
    if ((!started && install()) || load())
      say("failed to install or load the driver\n");
    else
      symbols_loaded = true;
  } else {
    int (*unload)(void) = among(module, "vmm")     ? unload_vmm
                          : among(module, "trace") ? unload_trace
                          : among(module, "kd")    ? unload_kd
                                                   : unload_all;
    if (!unload() && option(command, "remove") && !unload_all() && !stop()) uninstall();
  }
  return true;
}

// Over the network these exports act on the debugger's own machine, which has no driver.
#define DRIVER_EXPORT(name, action)                         \
  API int name(void) {                                      \
    CALLED("%s", "");                                       \
    return mode == NETWORK ? failure(NO_DRIVER) : action(); \
  }

DRIVER_EXPORT(hyperdbg_u_install_kd_driver, install)
DRIVER_EXPORT(hyperdbg_u_start_kd_driver, start)
DRIVER_EXPORT(hyperdbg_u_stop_kd_driver, stop)
DRIVER_EXPORT(hyperdbg_u_uninstall_kd_driver, uninstall)
DRIVER_EXPORT(hyperdbg_u_load_vmm, load_vmm)
DRIVER_EXPORT(hyperdbg_u_unload_vmm, unload_vmm)
DRIVER_EXPORT(hyperdbg_u_load_kd_module, load_kd)
DRIVER_EXPORT(hyperdbg_u_unload_kd, unload_kd)
DRIVER_EXPORT(hyperdbg_u_load_hypertrace_module, load_trace)
DRIVER_EXPORT(hyperdbg_u_unload_hypertrace_module, unload_trace)
DRIVER_EXPORT(hyperdbg_u_load_all_modules, load_all)
DRIVER_EXPORT(hyperdbg_u_unload_all_modules, unload_all)

API u8 hyperdbg_u_is_any_module_loaded(void) { return CALLED("%s", ""), mode != NETWORK && kd_loaded; }
API void hyperdbg_u_use_default_driver_path(void) { CALLED("%s", ""), has_path = false; }

API u8 hyperdbg_u_set_custom_driver_path(const char* path, const char* service) {
  CALLED("%s %s", path, service);
  if (strlen(path) >= MAX_PATH || strlen(service) >= MAX_PATH)
    return refuse("err, the driver path or name is too long\n");
  return has_path = true;
}
