"""Runs in LLDB. Shows a Rust reference as what it refers to, and a byte as a number."""
import lldb_lookup


def summary(value, _scope):
    value = value.GetNonSyntheticValue()
    while value.TypeIsPointerType() and value.GetValueAsUnsigned():
        value = value.Dereference().GetNonSyntheticValue()
    value.SetPreferSyntheticValue(True)
    if value.GetSummary() or value.GetValue():
        return value.GetSummary() or value.GetValue()
    fields = [value.GetChildAtIndex(index) for index in range(value.GetNumChildren(7))]
    shown = ["%s:%s" % (one.GetName(), (one.GetSummary() or one.GetValue() or "{...}")[:40]) for one in fields[:6]]
    return "{%s}" % ", ".join(shown + ["..."] * (len(fields) > 6))


def __lldb_init_module(debugger, _scope):
    # Rust's own summary of an enum takes references too, and shows every variant of those.
    own = getattr(lldb_lookup, "ClangEncodedEnumSummaryProvider", None)
    lldb_lookup.ClangEncodedEnumSummaryProvider = lambda value, scope: (summary if value.TypeIsPointerType() else own)(value, scope)
    debugger.HandleCommand('type summary add -F %s.summary -e -x "^(&|\\(|.*::).* [*]+$" --category Rust' % __name__)
    debugger.HandleCommand('type format add --format unsigned "unsigned char" --skip-pointers --category Rust')
